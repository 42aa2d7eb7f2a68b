"""Two LSTMs that read a padded batch in opposite directions."""

from typing import Any

import keras
from keras import ops

from dcn_keras.layers.common import Shape, Tensor, count_true, gather_positions
from dcn_keras.layers.lstm import LSTM


class BidirectionalLSTM(keras.layers.Layer):
    """Maps sequences (B, t, d) and their boolean mask to (B, t, size), half from each direction."""

    def __init__(self, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if size % 2:
            raise ValueError(f"A bidirectional LSTM's size must be even; received {size}.")
        self.forward_lstm = LSTM(size // 2, dtype=self.dtype_policy, name="forward")
        self.backward_lstm = LSTM(size // 2, dtype=self.dtype_policy, name="backward")

    def build(self, sequences_shape: Shape) -> None:
        """Creates the weights."""
        self.forward_lstm.build(sequences_shape)
        self.backward_lstm.build(sequences_shape)

    def call(self, sequences: Tensor, is_present: Tensor, training: bool = False) -> Tensor:
        """Returns both hidden states at each position."""
        return run_both_directions(
            self.forward_lstm, self.backward_lstm, sequences, is_present, training
        )


def run_both_directions(
    forward_lstm: LSTM, backward_lstm: LSTM, sequences: Tensor, mask: Tensor, training: bool
) -> Tensor:
    """Returns the concatenated hidden states. No padding affects a position in `mask`."""
    # Reverses each example's words and leaves its padding last.
    positions = ops.arange(ops.shape(sequences)[1], dtype="int32")
    reversed_positions = ops.where(mask, count_true(mask) - 1 - positions, positions)
    forward = forward_lstm(sequences, training=training)
    backward = backward_lstm(gather_positions(sequences, reversed_positions), training=training)
    return ops.concatenate([forward, gather_positions(backward, reversed_positions)], axis=2)
