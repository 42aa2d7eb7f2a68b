"""A pretrained transformer that reads question and document together."""

from typing import Any

import keras
from keras import ops

from dcn_keras.layers.common import (
    Shape,
    Tensor,
    count_true,
    gather_positions,
    round_up,
    serializable,
)
from dcn_keras.layers.encoder import get_encoding_shapes
from dcn_keras.layers.transformer import Transformer
from dcn_keras.limits import MAX_QUESTION_TOKENS

SPECIAL_TOKEN_COUNT = 3  # [CLS] and two [SEP]s.


@serializable
class PairEncoder(keras.layers.Layer):
    """Reads `[CLS] question [SEP] document [SEP]`, and returns the transformer's own output.

    Called on `document_ids` (B, m) and `question_ids` (B, n), it returns a dict of `document`
    (B, m + 1, width) and `question` (B, n + 1, width). The output at `[CLS]` is the document's
    sentinel and the one at the first `[SEP]` is the question's, so both depend on the text.

    Args:
        transformer: The sizes `vocabulary_size`, `num_layers`, `num_heads`, `width`,
            `intermediate_width` and `max_positions`. RoBERTa also has `epsilon`, and a
            `separator_count` of 2 between question and document.
        start_id: The id of `[CLS]`.
        separator_id: The id of `[SEP]`.
        dropout: The dropout rate on the transformer's output.
    """

    packs_tokens = True  # Whether inference skips the padding. That pays in a wide transformer.

    def __init__(
        self,
        transformer: dict[str, int],
        start_id: int,
        separator_id: int,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"name": "encoder", **kwargs})
        self.sizes = dict(transformer)
        self.special_token_count = SPECIAL_TOKEN_COUNT + transformer.get("separator_count", 1) - 1
        self.max_window = (
            transformer["max_positions"] - MAX_QUESTION_TOKENS - self.special_token_count
        )
        self.start_id = start_id
        self.separator_id = separator_id
        self.hidden_size = transformer["width"]
        self.transformer = Transformer(
            transformer, transformer["num_layers"], use_xla=True, dtype=self.dtype_policy
        )
        self.dropout = keras.layers.SpatialDropout1D(dropout, dtype=self.dtype_policy)

    def build(self, document_ids_shape: Shape, question_ids_shape: Shape) -> None:
        """Creates the weights."""
        self.transformer.build((None, None, self.transformer.width))

    def call(
        self, document_ids: Tensor, question_ids: Tensor, training: bool = False
    ) -> dict[str, Tensor]:
        """Encodes both sides."""
        m = count_true(ops.not_equal(document_ids, 0))
        n = count_true(ops.not_equal(question_ids, 0))
        document_start = n + self.special_token_count - 1
        token_counts = document_start + m + 1
        length = ops.minimum(round_up(ops.max(token_counts)), self.sizes["max_positions"])

        def gather_ids(ids: Tensor, indices: Tensor) -> Tensor:
            return gather_positions(ids, ops.clip(indices, 0, ops.shape(ids)[1] - 1))

        t = ops.arange(length, dtype="int32")[None, :] + ops.zeros_like(n)  # (B, length)
        is_document = (t >= document_start) & (t < document_start + m)
        ids = ops.where(t <= n, gather_ids(question_ids, t - 1), self.separator_id)
        ids = ops.where(is_document, gather_ids(document_ids, t - document_start), ids)
        ids = ops.where(ops.equal(t, 0), self.start_id, ids)
        segment_index = ops.cast(t >= document_start, "int32")
        segments = ops.take(self.transformer.segments, segment_index, axis=0)
        features = self.transformer.embed(ids, segments, 0, training)
        pack = self.packs_tokens and not training
        features = self.transformer(features, t < token_counts, training=training, pack=pack)
        features = self.dropout(features, training=training)

        def gather_side(ids: Tensor, sentinel: Tensor, offset: Tensor) -> Tensor:
            words = ops.minimum(offset + ops.arange(ops.shape(ids)[1], dtype="int32"), length - 1)
            return gather_positions(features, ops.concatenate([sentinel, words], axis=1))

        return {
            "document": gather_side(document_ids, ops.zeros_like(n), document_start),
            "question": gather_side(question_ids, n + 1, ops.ones_like(n)),
        }

    def compute_output_shape(
        self, document_ids_shape: Shape, question_ids_shape: Shape
    ) -> dict[str, Shape]:
        """Returns the shapes of the two encodings."""
        return get_encoding_shapes(document_ids_shape, question_ids_shape, self.hidden_size)

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        return super().get_config() | {
            "transformer": dict(self.sizes),
            "start_id": self.start_id,
            "separator_id": self.separator_id,
            "dropout": self.dropout.rate,
        }
