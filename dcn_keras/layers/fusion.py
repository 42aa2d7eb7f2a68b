"""Section 2.2 of the paper: the bidirectional LSTM that computes U, equation 4."""

from typing import Any

import keras
from keras import ops

from dcn_keras.layers.bidirectional import run_both_directions
from dcn_keras.layers.common import Shape, Tensor, serializable
from dcn_keras.layers.lstm import LSTM


@serializable
class Fusion(keras.layers.Layer):
    """U = BiLSTM([d_t; c^D_t]).

    Called on `document` (B, m + 1, l), its `context` from the coattention and the
    boolean `document_mask`, it returns (B, m + 1, 2l).

    Args:
        hidden_size: l.
        dropout: The dropout rate on the inputs and on U.
    """

    def __init__(self, hidden_size: int = 200, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_size = hidden_size
        self.forward_lstm = LSTM(hidden_size, dtype=self.dtype_policy, name="forward")
        self.backward_lstm = LSTM(hidden_size, dtype=self.dtype_policy, name="backward")
        self.dropout = keras.layers.SpatialDropout1D(dropout, dtype=self.dtype_policy)

    def build(self, document_shape: tuple[int, ...], context_shape: tuple[int, ...]) -> None:
        """Creates the weights."""
        for lstm in (self.forward_lstm, self.backward_lstm):
            lstm.build((None, None, document_shape[-1] + context_shape[-1]))

    def call(
        self, document: Tensor, context: Tensor, document_mask: Tensor, training: bool = False
    ) -> Tensor:
        """Returns U."""
        inputs = self.dropout(ops.concatenate([document, context], axis=2), training=training)
        encoding = run_both_directions(
            self.forward_lstm, self.backward_lstm, inputs, document_mask, training
        )
        return self.dropout(encoding, training=training)

    def compute_output_shape(self, document_shape: Shape) -> Shape:
        """Returns the shape of U."""
        return (*document_shape[:2], 2 * self.hidden_size)

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        return super().get_config() | {
            "hidden_size": self.hidden_size,
            "dropout": self.dropout.rate,
        }
