"""The base class of models that carry their own inference settings."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import keras

from dcn_keras.effort import Effort
from dcn_keras.errors import InputError
from dcn_keras.layers.characters import WORD_BYTES
from dcn_keras.layers.common import ON_TENSORFLOW, Tensor
from dcn_keras.limits import WindowLimits, validate_threshold
from dcn_keras.models.train_step import SpanModel

_DEFAULT_LIMITS = WindowLimits(window=600, max_answer_tokens=32)


class QuestionAnsweringModel(SpanModel):
    """A model whose config includes everything that inference needs, except the tokenizer.

    Args:
        encoder: The layer that reads the token ids. Its `max_window` bounds `window`.
        window: The maximum number of context tokens in one input. By default 600, or the
            encoder's maximum if that is lower.
        max_answer_tokens: The maximum answer length. By default 32.
        no_answer_threshold: The default `no_answer_score` above which the model abstains,
            or None for never.
    """

    distils_answerability = False  # Whether the loss reads a teacher on unanswerable questions.
    uses_raw_logits = False  # Whether spans are ranked by logits alone; see `text.spans`.
    fine_tuning_overrides: Mapping[str, Any] = {}  # Changes to the fine-tuning defaults.
    limits: WindowLimits
    options: dict[str, Any]  # The subclass's constructor arguments, except the encoder.

    def __init__(
        self,
        encoder: Any,
        window: int | None = None,
        max_answer_tokens: int | None = None,
        no_answer_threshold: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        validate_threshold(no_answer_threshold)
        self.supports_jit = not ON_TENSORFLOW  # On TensorFlow, shapes depend on the data.
        self.encoder = encoder
        self.no_answer_threshold = no_answer_threshold
        self.limits = _DEFAULT_LIMITS
        default_window = min(_DEFAULT_LIMITS.window, encoder.max_window)
        self.set_limits(default_window if window is None else window, max_answer_tokens)

    def set_limits(self, window: int | None = None, max_answer_tokens: int | None = None) -> None:
        """Changes the limits that are not None.

        Raises:
            InputError: If the encoder has too few positions for `window` and a question.
        """
        limits = WindowLimits(
            self.limits.window if window is None else window,
            self.limits.max_answer_tokens if max_answer_tokens is None else max_answer_tokens,
        )
        if limits.window > self.encoder.max_window:
            raise InputError(
                f"`window` must be at most {self.encoder.max_window} for this encoder; "
                f"received {limits.window}."
            )
        self.limits = limits

    def raise_answer_limit(self, token_count: int) -> None:
        """Raises `max_answer_tokens` towards `token_count`, as far as the encoder allows."""
        token_count = min(int(token_count), self.encoder.max_window // 3)
        if token_count > self.limits.max_answer_tokens:
            self.set_limits(max(self.limits.window, 3 * token_count), token_count)

    def compute_outputs(self, inputs: dict[str, Tensor], effort: Effort) -> dict[str, Tensor]:
        """Returns the model's outputs for inference. Only a cascade depends on `effort`."""
        return self(inputs, training=False)

    def get_inference_config(self) -> dict[str, Any]:
        """Returns `window`, `max_answer_tokens` and `no_answer_threshold`."""
        threshold = self.no_answer_threshold
        limits = {name: int(value) for name, value in dataclasses.asdict(self.limits).items()}
        return limits | {"no_answer_threshold": None if threshold is None else float(threshold)}

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        encoder = keras.layers.serialize(self.encoder)
        return {"encoder": encoder, "name": self.name} | self.options | self.get_inference_config()

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Creates a model from the result of `get_config`."""
        return cls(**config | {"encoder": keras.layers.deserialize(config["encoder"])})


def create_inputs(has_characters: bool = False) -> dict[str, Tensor]:
    """Returns the symbolic ids that all models read, and optionally each word's bytes."""
    shapes = {"ids": (None,)} | ({"characters": (None, WORD_BYTES)} if has_characters else {})
    return {
        f"{side}_{feature}": keras.Input(shape, dtype="int32", name=f"{side}_{feature}")
        for feature, shape in shapes.items()
        for side in ("document", "question")
    }
