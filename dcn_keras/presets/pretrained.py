"""A pretrained transformer, independent of the format that it was read from."""

import dataclasses
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from dcn_keras.layers import JointEncoder, SeparateEncoder
from dcn_keras.text import Tokenizer


@dataclasses.dataclass(frozen=True)
class PretrainedTransformer:
    """What an encoder takes from a pretrained model.

    Attributes:
        sizes: The `transformer` argument of an encoder.
        start_id: The id of `[CLS]`.
        separator_id: The id of `[SEP]`.
        create_tokenizer: Returns a tokenizer for new layers, given whether it adds layout features.
        read_weight: Returns a weight of the given shape, by its path within a `Transformer`.
    """

    sizes: dict[str, Any]
    start_id: int
    separator_id: int
    create_tokenizer: Callable[[bool], Tokenizer]
    read_weight: Callable[[str, tuple[int, ...]], np.ndarray]

    def create_encoder(
        self, encoder_class: Any = JointEncoder, **options: Any
    ) -> tuple[Any, Tokenizer]:
        """Returns an encoder with these sizes, and its tokenizer. See `copy_weights`."""
        encoder = encoder_class(self.sizes, self.start_id, self.separator_id, **options)
        return encoder, self.create_tokenizer(encoder_class is SeparateEncoder)

    def copy_weights(self, model: keras.Layer) -> None:
        """Assigns all transformer weights of a built model or encoder."""
        for weight in model.weights:
            _, separator, name = weight.path.rpartition("transformer/")
            if separator:
                weight.assign(self.read_weight(name, tuple(weight.shape)))
