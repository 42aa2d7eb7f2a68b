"""The sentinel: a position that represents no word."""

import keras
from keras import ops

from dcn_keras.layers.common import Shape, Tensor, serializable


@serializable
class Sentinel(keras.layers.Layer):
    """Prepends a learned vector to each sequence: (B, t, l) to (B, t + 1, l).

    The paper appends it. At index 0, its position does not depend on the padding.
    """

    def build(self, input_shape: Shape) -> None:
        """Creates the weights."""
        self.vector = self.add_weight(
            shape=(input_shape[-1],), initializer="random_normal", name="vector"
        )

    def call(self, sequences: Tensor) -> Tensor:
        """Returns the sequences with the sentinel."""
        batch_size, _, width = ops.shape(sequences)
        return ops.concatenate(
            [ops.broadcast_to(self.vector, (batch_size, 1, width)), sequences], 1
        )


@serializable
class SentinelMask(keras.layers.Layer):
    """Marks the sentinel and the words: ids (B, t), 0 for padding, to booleans (B, t + 1)."""

    def call(self, ids: Tensor) -> Tensor:
        """Returns the mask."""
        return get_sentinel_mask(ids)


def get_sentinel_mask(ids: Tensor) -> Tensor:
    """Computes the result of a `SentinelMask` layer."""
    return ops.not_equal(ops.pad(ids, [[0, 0], [1, 0]], constant_values=1), 0)
