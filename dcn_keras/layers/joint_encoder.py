"""The `mini` encoder: a `PairEncoder`, projected to the sizes of the paper's layers."""

from typing import Any

from dcn_keras.layers.common import Dense, Shape, Tensor, serializable
from dcn_keras.layers.encoder import QuestionProjection, get_encoding_shape
from dcn_keras.layers.pair_encoder import PairEncoder


@serializable
class JointEncoder(PairEncoder):
    """Replaces `DocumentQuestionEncoder`'s word vectors and LSTM with a pretrained transformer.

    In addition to `document` and `question` it returns `skip` (B, m + 1, 2l), a projection of the
    transformer's output to be added to U.

    Args:
        transformer: The sizes, as for `PairEncoder`.
        start_id: The id of `[CLS]`.
        separator_id: The id of `[SEP]`.
        hidden_size: l.
        dropout: The dropout rate on the transformer's output.
    """

    packs_tokens = False

    def __init__(
        self,
        transformer: dict[str, int],
        start_id: int,
        separator_id: int,
        hidden_size: int = 64,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(transformer, start_id, separator_id, dropout, **kwargs)
        self.hidden_size = hidden_size
        dtype = self.dtype_policy
        self.projection = Dense(hidden_size, "tanh", dtype=dtype, name="projection")
        self.question_projection = QuestionProjection(hidden_size, dtype=dtype, name="question")
        self.skip = Dense(2 * hidden_size, dtype=dtype, name="skip")

    def build(self, document_ids_shape: Shape, question_ids_shape: Shape) -> None:
        """Creates the weights."""
        super().build(document_ids_shape, question_ids_shape)
        self.projection.build((None, self.transformer.width))
        self.question_projection.build((None, self.hidden_size))
        self.skip.build((None, self.transformer.width))

    def call(
        self, document_ids: Tensor, question_ids: Tensor, training: bool = False
    ) -> dict[str, Tensor]:
        """Returns D, Q and the skip connection's features."""
        features = super().call(document_ids, question_ids, training)
        return {
            "document": self.projection(features["document"]),
            "question": self.question_projection(self.projection(features["question"])),
            "skip": self.skip(features["document"]),
        }

    def compute_output_shape(
        self, document_ids_shape: Shape, question_ids_shape: Shape
    ) -> dict[str, Shape]:
        """Returns the shapes of the three outputs."""
        shapes = super().compute_output_shape(document_ids_shape, question_ids_shape)
        return shapes | {"skip": get_encoding_shape(document_ids_shape, 2 * self.hidden_size)}

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        return super().get_config() | {"hidden_size": self.hidden_size}
