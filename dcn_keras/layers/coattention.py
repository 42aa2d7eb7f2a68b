"""Section 2.2 of the paper: the coattention, equations 1 to 3."""

from typing import Any

import keras
from keras import ops

from dcn_keras.layers.bidirectional import BidirectionalLSTM
from dcn_keras.layers.common import Shape, Tensor, mask_logits, serializable, validate_choice


@serializable
class Coattention(keras.layers.Layer):
    """Computes each document word's context C^D from the question and the document.

    Called on `document` (B, m + 1, l), `question` (B, n + 1, l) and their boolean masks,
    it returns (B, m + 1, 2l). Words are rows here and columns in the paper, so each
    product has its factors in the opposite order.

    Args:
        attention: `"coattention"`, or `"single"` for the ablation C^D = Q A^D, of width l.
        depth: 1, or 2 for DCN+'s deep residual coattention. There a bidirectional LSTM encodes
            the summaries Q A^D and C^Q, and a second coattention relates those encodings. The
            result is the first C^D, the document's second encoding and the second C^D, of width 5l.
        dropout: The dropout rate on that LSTM's inputs.
    """

    def __init__(
        self, attention: str = "coattention", depth: int = 1, dropout: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        validate_choice("attention", attention, ("coattention", "single"))
        validate_choice("depth", depth, (1, 2) if attention == "coattention" else (1,))
        self.attention = attention
        self.depth = depth
        self.dropout_rate = dropout

    def build(self, document_shape: tuple[int, ...]) -> None:
        """Creates the weights, of which depth 1 has none."""
        if self.depth == 2:
            dtype = self.dtype_policy
            self.dropout = keras.layers.SpatialDropout1D(self.dropout_rate, dtype=dtype)
            self.lstm = BidirectionalLSTM(document_shape[-1], dtype=dtype, name="lstm")
            self.lstm.build(document_shape)

    def call(
        self,
        document: Tensor,
        question: Tensor,
        document_mask: Tensor,
        question_mask: Tensor,
        training: bool = False,
    ) -> Tensor:
        """Returns C^D."""
        masks = document_mask, question_mask
        context, question_context = self._compute_contexts(document, question, *masks)
        if self.depth == 1:
            return context
        summaries = context[:, :, : document.shape[-1]], question_context
        document, question = (
            self.lstm(self.dropout(summary, training=training), mask, training=training)
            for summary, mask in zip(summaries, masks, strict=True)
        )
        second_context, _ = self._compute_contexts(document, question, *masks)
        return ops.concatenate([context, document, second_context], axis=2)

    def compute_output_shape(self, document_shape: tuple[int, ...]) -> Shape:
        """Returns the shape of C^D."""
        factor = 1 if self.attention == "single" else 3 * self.depth - 1
        return (*document_shape[:2], factor * document_shape[2])

    def _compute_contexts(
        self, document: Tensor, question: Tensor, document_mask: Tensor, question_mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Returns one layer's C^D and C^Q, which is None for single attention."""
        a_q, a_d = self.attend(document, question, document_mask, question_mask)
        if a_q is None:
            return ops.matmul(a_d, question), None
        question_context = ops.matmul(a_q, document)  # C^Q: (B, n + 1, l)
        values = ops.concatenate([question, question_context], axis=2)  # [Q; C^Q]
        return ops.matmul(a_d, values), question_context

    def attend(
        self, document: Tensor, question: Tensor, document_mask: Tensor, question_mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Returns A^Q (B, n + 1, m + 1), None for single attention, and A^D (B, m + 1, n + 1)."""
        affinity = ops.einsum("bml,bnl->bmn", document, question)  # L: (B, m + 1, n + 1)
        # A^D: for each document word, a distribution over the question.
        a_d = self._apply_softmax(affinity, question_mask)
        if self.attention == "single":
            return None, a_d
        # A^Q: for each question word, a distribution over the document.
        return self._apply_softmax(ops.swapaxes(affinity, 1, 2), document_mask), a_d

    def _apply_softmax(self, scores: Tensor, mask: Tensor) -> Tensor:
        return ops.cast(ops.softmax(mask_logits(scores, mask[:, None, :])), self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        return super().get_config() | {
            "attention": self.attention,
            "depth": self.depth,
            "dropout": self.dropout_rate,
        }
