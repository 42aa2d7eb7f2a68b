"""The cascade's encoder: the first blocks of a pretrained transformer, on each side separately."""

from typing import Any

import keras
from keras import ops

from dcn_keras.layers.common import Shape, Tensor, serializable
from dcn_keras.layers.encoder import get_encoding_shapes
from dcn_keras.layers.layout import LAYOUT_COUNT, LAYOUT_STRIDE
from dcn_keras.layers.transformer import Transformer

# Fixed, so that a document's encoding does not depend on the question's length.
DOCUMENT_POSITION_OFFSET = 32


@serializable
class SeparateEncoder(keras.layers.Layer):
    """Encodes `[CLS] question` and `[SEP] document` independently of each other.

    Called on `document_ids` (B, m) and `question_ids` (B, n), it returns a dict of `document`
    (B, m + 1, width) and `question` (B, n + 1, width). The special tokens are the sentinels. It
    has the first sixth of the transformer's blocks, and `CascadeDecoder` has the others.

    Args:
        transformer: The sizes of the whole transformer, as for `JointEncoder`.
        start_id: The id of `[CLS]`.
        separator_id: The id of `[SEP]`.
        hidden_size: l, for the layers that follow.
        dropout: Rate inside the transformer blocks.
    """

    def __init__(
        self,
        transformer: dict[str, int],
        start_id: int,
        separator_id: int,
        hidden_size: int = 64,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"name": "encoder", **kwargs})
        self.sizes = dict(transformer)
        self.start_id = start_id
        self.separator_id = separator_id
        self.hidden_size = hidden_size
        self.dropout_rate = dropout
        # Training pads a window to a multiple of 64 tokens.
        self.max_window = (transformer["max_positions"] - DOCUMENT_POSITION_OFFSET - 1) // 64 * 64
        self.block_count = max(transformer["num_layers"] // 6, 1)
        self.transformer = Transformer(
            transformer, self.block_count, dropout, dtype=self.dtype_policy
        )

    def build(self, document_ids_shape: Shape, question_ids_shape: Shape) -> None:
        """Creates the weights."""
        width = self.transformer.width
        self.transformer.build((None, None, width))
        self.layouts = self.add_weight(
            shape=(LAYOUT_COUNT, width), initializer="zeros", autocast=False, name="layouts"
        )

    def call(
        self, document_ids: Tensor, question_ids: Tensor, training: bool = False
    ) -> dict[str, Tensor]:
        """Encodes both sides."""
        return {
            "document": self.encode_document(document_ids, training),
            "question": self.encode_question(question_ids, training),
        }

    def encode_document(self, ids: Tensor, training: bool = False) -> Tensor:
        """Encodes document ids (B, m), with their layout features, as (B, m + 1, width)."""
        ids = ops.pad(ids, [[0, 0], [1, 0]], constant_values=self.separator_id)
        layouts = ops.one_hot(ids // LAYOUT_STRIDE, LAYOUT_COUNT, dtype="float32")
        types = ops.matmul(layouts, self.layouts + self.transformer.segments[1])
        return self._encode(ids, types, DOCUMENT_POSITION_OFFSET, training)

    def encode_question(self, ids: Tensor, training: bool = False) -> Tensor:
        """Encodes question ids (B, n), ignoring their layout features, as (B, n + 1, width)."""
        ids = ops.pad(ids, [[0, 0], [1, 0]], constant_values=self.start_id)
        return self._encode(ids, self.transformer.segments[0], 0, training)

    def _encode(self, ids: Tensor, types: Tensor, first_position: int, training: bool) -> Tensor:
        features = self.transformer.embed(ids % LAYOUT_STRIDE, types, first_position, training)
        return self.transformer(features, ops.not_equal(ids, 0), training=training)

    def compute_output_shape(
        self, document_ids_shape: Shape, question_ids_shape: Shape
    ) -> dict[str, Shape]:
        """Returns the shapes of the two encodings."""
        return get_encoding_shapes(document_ids_shape, question_ids_shape, self.transformer.width)

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        return super().get_config() | {
            "transformer": dict(self.sizes),
            "start_id": self.start_id,
            "separator_id": self.separator_id,
            "hidden_size": self.hidden_size,
            "dropout": self.dropout_rate,
        }
