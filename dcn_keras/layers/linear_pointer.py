"""The standard span head of a transformer, as a baseline for the paper's decoder."""

from typing import Any

import keras
from keras import ops

from dcn_keras.layers.common import Dense, Shape, Tensor, mask_logits, serializable


@serializable
class LinearPointer(keras.layers.Layer):
    """Start and end scores from one linear map, shaped as one iteration of the decoder."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.linear = Dense(2, dtype="float32", name="linear")

    def build(self, encoding_shape: Shape) -> None:
        """Creates the weights."""
        self.linear.build(encoding_shape)

    def call(self, encoding: Tensor, document_mask: Tensor) -> dict[str, Tensor]:
        """Returns `scores` and `active`, as `DynamicPointingDecoder` does."""
        scores = mask_logits(ops.swapaxes(self.linear(encoding), 1, 2), document_mask[:, None, :])
        return {"scores": scores[:, None], "active": document_mask[:, :1]}
