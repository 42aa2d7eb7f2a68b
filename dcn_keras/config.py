"""The hyperparameters and the named configs. Each field is also a flag of `dcn train`."""

import dataclasses
import difflib
import math
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any, Self

from dcn_keras.errors import InputError

DEFAULT_PRESET = "dcn_mini_en"
POLICIES = "float32", "mixed_bfloat16", "mixed_float16"

# For each type of field: the accepted types, their description and the conversion.
_FIELD_TYPES: dict[Any, tuple[Any, str, Any]] = {
    int: (numbers.Integral, "an integer", int),
    float: (numbers.Real, "a finite number", float),
    str: (str | os.PathLike, "a string", os.fspath),
}


def _field(
    default: Any, help_text: str, minimum: float | None = None, maximum: float = math.inf
) -> Any:
    metadata = {"help": help_text, "range": (minimum, maximum)}
    return dataclasses.field(default=default, metadata=metadata)


def _choice_field(help_text: str, *choices: str) -> Any:
    return dataclasses.field(default=choices[0], metadata={"help": help_text, "choices": choices})


def _validate_field(field: dataclasses.Field, value: Any) -> Any:
    """Returns `value` as the built-in type of `field`, so that it is JSON serializable."""
    accepted_type, expected, convert = _FIELD_TYPES[field.type]
    is_valid = isinstance(value, accepted_type) and not isinstance(value, bool)
    minimum, maximum = field.metadata.get("range", (None, None))
    if choices := field.metadata.get("choices"):
        is_valid, expected = is_valid and value in choices, f"one of {', '.join(choices)}"
    elif is_valid and minimum is not None and value != math.inf:
        is_valid = minimum <= value <= maximum
        expected = f"at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
    if not is_valid or value == math.inf:
        raise InputError(f"{field.name} must be {expected}; received {value!r}.")
    return convert(value)


def _validate_names(names: Iterable[str]) -> None:
    known_names = [field.name for field in dataclasses.fields(Config)]
    for name in names:
        if name not in known_names:
            matches = difflib.get_close_matches(name, known_names, n=1)
            hint = f"Did you mean `{matches[0]}`?" if matches else "See `dcn train --help`."
            raise InputError(f"There is no setting `{name}`. {hint}")


@dataclasses.dataclass(frozen=True, kw_only=True)
class _ValidatedConfig:
    """Validates the field names of the constructor call, and each value's type and range."""

    def __new__(cls, **values: Any) -> Self:
        _validate_names(values)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _validate_field(field, getattr(self, field.name)))


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelConfig(_ValidatedConfig):
    """The architecture and limits of a model. The defaults are the `paper` config."""

    encoder: str = _field(
        "",
        "A Hugging Face BERT, DistilBERT or RoBERTa, or a keras-nlp BERT preset, in place of "
        "word vectors and the LSTM.",
    )
    embeddings: str = _field("glove", "A file of word vectors, `glove` (840B) or `random`.")
    embedding_size: int = _field(300, "Width of random word vectors.", 1)
    hidden_size: int = _field(200, "Hidden size, the paper's l.", 1)
    pool_size: int = _field(16, "Pieces in each maxout.", 1)
    max_iterations: int = _field(4, "Maximum number of decoder iterations.", 1)
    scorer: str = _choice_field("The network that scores starts and ends.", "hmn", "mlp")
    attention: str = _choice_field(
        "The paper's attention or its ablation.", "coattention", "single"
    )
    head: str = _choice_field("The layers above the encoder.", "dcn", "linear", "cascade")
    directions: int = _field(1, "Directions of the encoder's LSTM. DCN+ has 2.", 1, 2)
    character_size: int = _field(0, "Width of each word's character features; 0 for none.", 0)
    word_dropout: float = _field(0.0, "Fraction of context words that lose their vector.", 0, 0.95)
    word_matches: int = _field(0, "1 marks the words that context and question share.", 0, 1)
    coattention_depth: int = _field(1, "Stacked coattention layers. DCN+ has 2.", 1, 2)
    policy_weight: float = _field(0.0, "Weight of DCN+'s self-critical policy gradient.", 0)
    dropout: float = _field(0.1, "Dropout rate.", 0, 0.95)
    window: int = _field(600, "Maximum number of context tokens in one model input.", 48)
    max_answer_tokens: int = _field(32, "Maximum answer length. Longer labels raise it.", 16)

    def __post_init__(self) -> None:
        super().__post_init__()
        is_default_decoder = (self.scorer, self.attention) == ("hmn", "coattention")
        if self.head == "cascade" and not (self.encoder and is_default_decoder):
            raise InputError(
                "head=cascade requires a pretrained encoder, scorer=hmn and attention=coattention."
            )
        if self.encoder and (self.directions == 2 or self.character_size or self.word_dropout):
            raise InputError(
                "directions, character_size and word_dropout apply to word vectors, and cannot be "
                "used with a pretrained encoder."
            )
        if self.word_matches and not self.character_size:
            raise InputError("word_matches=1 requires a character_size above 0.")
        if self.coattention_depth == 2 and (self.head, self.attention) != ("dcn", "coattention"):
            raise InputError("coattention_depth=2 requires head=dcn and attention=coattention.")
        if self.policy_weight and self.head == "cascade":
            raise InputError("policy_weight cannot be used with head=cascade.")
        if 2 in (self.directions, self.coattention_depth) and self.hidden_size % 2:
            raise InputError(
                "hidden_size must be even with directions=2 or coattention_depth=2; "
                f"received {self.hidden_size}."
            )
        if self.window < 3 * self.max_answer_tokens:
            raise InputError(
                "window must be at least three times max_answer_tokens; received "
                f"window={self.window}, max_answer_tokens={self.max_answer_tokens}."
            )


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainingConfig(_ValidatedConfig):
    """The optimizer and the sampling of examples. The defaults are the `paper` config."""

    epochs: int = _field(10, "Number of epochs.", 1)
    max_steps: int = _field(0, "Maximum number of batches; 0 for no limit.", 0)
    batch_size: int = _field(32, "Examples in a batch, over all devices.", 1)
    learning_rate: float = _field(1e-3, "Adam's peak learning rate.", 0)
    pretrained_scale: float = _field(1.0, "Learning rate multiplier of a pretrained encoder.", 0)
    decoder_scale: float = _field(0.05, "Learning rate multiplier of the decoder.", 0)
    schedule: str = _choice_field("The learning rate after warm-up.", "constant", "linear")
    warmup_steps: int = _field(0, "Steps of warm-up; at most a tenth of a linear schedule.", 0)
    max_norm: float = _field(5.0, "Maximum global norm of the gradient.", 1e-6)
    averaging: float = _field(0.998, "Momentum of the weight average; 0 for none.", 0, 0.99999)
    gradient_positions: int = _field(16, "Scores that each gradient samples; 0 for all.", 0, 512)
    precision: str = _choice_field("`auto` is mixed where that is faster.", "auto", *POLICIES)
    seed: int = _field(0, "Seeds the weights, the dropout and the order of data.", 0, 2**32 - 1)

    holdout: float = _field(0.02, "Fraction of questions held out for validation.", 0, 0.5)
    negative_rate: float = _field(0.0, "Extra examples with no answer, for each question.", 0, 1)
    crop_rate: float = _field(0.0, "Fraction of examples cropped to `crop_tokens`.", 0, 1)
    crop_tokens: int = _field(72, "Context tokens in a cropped example.", 1)
    question_dropout: float = _field(
        0.0, "Fraction of questions that lose their question mark and function words.", 0, 1
    )
    layout_noise: float = _field(
        0.0, "Fraction of a cascade's contexts that are lowercased, unwrapped or wrapped.", 0, 1
    )
    teacher: str = _field("", "A Hugging Face model or a preset's directory to distil from.")
    teacher_weight: float = _field(0.7, "Fraction of the loss that comes from the teacher.", 0, 1)
    teacher_exclude: str = _field("", "Articles whose title starts with this are not distilled.")
    teacher_characters: int = _field(400, "Context around the answer that the teacher reads.", 1)

    def override(self, **overrides: Any) -> Self:
        """Returns a copy with other training settings, for a model that already exists."""
        if fixed_names := sorted(overrides.keys() & MODEL_FIELDS):
            raise InputError(f"{fixed_names[0]} cannot be changed after the model is created.")
        return dataclasses.replace(self, **overrides)

    @staticmethod
    def for_fine_tuning(pretrained_encoder: bool, **overrides: Any) -> "TrainingConfig":
        """Returns the settings for further training of a trained model."""
        encoder_defaults = _PRETRAINED_FINE_TUNING_DEFAULTS if pretrained_encoder else {}
        return TrainingConfig(**_FINE_TUNING_DEFAULTS | encoder_defaults).override(**overrides)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(TrainingConfig, ModelConfig):
    """The fields of `ModelConfig` and `TrainingConfig` in one flat namespace."""

    @classmethod
    def named(cls, name: str, **overrides: Any) -> Self:
        """Returns the entry `name` of `CONFIGS`, with `overrides` applied."""
        if name not in CONFIGS:
            raise InputError(f"There is no config {name!r}. Choose from {', '.join(CONFIGS)}.")
        if overrides.get("encoder") and overrides.get("embeddings"):
            raise InputError("encoder and embeddings cannot be used together.")
        if overrides.get("embeddings"):
            overrides["encoder"] = ""
        if overrides.get("character_size") == 0:
            overrides.setdefault("word_matches", 0)
        # The learning rate for new layers would cause catastrophic forgetting in the encoder.
        encoder_defaults = {"pretrained_scale": 0.05} if overrides.get("encoder") else {}
        values: dict[str, Any] = encoder_defaults | CONFIGS[name] | overrides
        return cls(**values)


def split_limits(overrides: Mapping[str, Any]) -> tuple[dict[str, int], dict[str, Any]]:
    """Splits `overrides` into the validated `LIMIT_FIELDS` and the remainder."""
    limits = {
        field.name: _validate_field(field, overrides[field.name])
        for field in dataclasses.fields(ModelConfig)
        if field.name in LIMIT_FIELDS and field.name in overrides
    }
    return limits, {name: value for name, value in overrides.items() if name not in limits}


MODEL_FIELDS = frozenset(field.name for field in dataclasses.fields(ModelConfig))
# The model fields that no weight depends on, so that fine-tuning can change them.
LIMIT_FIELDS = frozenset({"window", "max_answer_tokens"})

CONFIGS: dict[str, dict[str, Any]] = {
    "paper": {},
    "dcn_plus": {
        "directions": 2,
        "character_size": 64,
        "word_dropout": 0.075,
        "word_matches": 1,
        "coattention_depth": 2,
        "policy_weight": 1.0,
    },
    "mini": {
        "encoder": "hf://cross-encoder/ms-marco-MiniLM-L6-v2",
        "hidden_size": 64,
        "pool_size": 4,
        "max_iterations": 2,
        "dropout": 0.05,
        "window": 288,
        "max_answer_tokens": 48,
        "epochs": 3,
        "pretrained_scale": 0.2,
        "decoder_scale": 1.0,
        "schedule": "linear",
        "warmup_steps": 300,
        "averaging": 0.0,
        "gradient_positions": 0,
        "negative_rate": 0.12,
        "crop_rate": 0.65,
    },
    "cascade": {
        "encoder": "hf://cross-encoder/ms-marco-MiniLM-L12-v2",
        "head": "cascade",
        "hidden_size": 64,
        "pool_size": 4,
        "max_iterations": 4,
        "dropout": 0.1,
        "window": 320,
        "max_answer_tokens": 48,
        "epochs": 3,
        "learning_rate": 6e-4,
        "pretrained_scale": 0.25,
        "decoder_scale": 1.0,
        "schedule": "linear",
        "warmup_steps": 500,
        "averaging": 0.0,
        "gradient_positions": 0,
        "negative_rate": 0.15,
        "crop_rate": 0.1,
        "question_dropout": 0.15,
        "layout_noise": 0.25,
        "teacher_characters": 1500,
    },
    "tiny": {
        "embeddings": "random",
        "embedding_size": 32,
        "hidden_size": 32,
        "pool_size": 2,
        "max_iterations": 2,
        "dropout": 0.0,
        "epochs": 5,
        "batch_size": 16,
        "learning_rate": 5e-3,
        "decoder_scale": 1.0,
        "averaging": 0.0,
        "gradient_positions": 0,
        "precision": "float32",
    },
}

_FINE_TUNING_DEFAULTS: dict[str, Any] = {
    "epochs": 3,
    "batch_size": 16,
    "learning_rate": 3e-4,
    "decoder_scale": 1.0,
    "schedule": "linear",
    "warmup_steps": 100,
    "averaging": 0.0,
    "gradient_positions": 0,
}
_PRETRAINED_FINE_TUNING_DEFAULTS: dict[str, Any] = {"pretrained_scale": 0.2, "negative_rate": 0.15}
