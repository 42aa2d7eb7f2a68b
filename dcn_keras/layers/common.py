"""Types and tensor functions that several layers share."""

from collections.abc import Collection
from typing import Any

import keras
from keras import ops

Tensor = Any  # A tensor of the active Keras backend.
Shape = tuple[int | None, ...]

# Finite, unlike negative infinity, so that a fully masked row gives no NaN.
MASKED_LOGIT = -1e9

UNKNOWN_WORD_ID = 1  # Of a word that has no word vector.

# XLA and oneDNN generate code for each distinct shape, so lengths are multiples of this.
LENGTH_STEP = 16

ON_TENSORFLOW = keras.backend.backend() == "tensorflow"

serializable = keras.saving.register_keras_serializable(package="dcn_keras")


class Dense(keras.layers.Dense):
    """A Dense layer that computes one matrix product for all positions of all examples.

    For a rank-3 input, TensorFlow would compute the kernel's gradient separately for each example.
    """

    def call(self, inputs: Tensor) -> Tensor:
        """Applies the layer to the last axis of `inputs`."""
        outputs = super().call(ops.reshape(inputs, (-1, inputs.shape[-1])))
        return ops.reshape(outputs, (*ops.shape(inputs)[:-1], self.units))


def gather_positions(sequences: Tensor, positions: Tensor) -> Tensor:
    """Gathers `positions` (B, k) from `sequences` (B, t, ...), giving (B, k, ...)."""
    batch_size, length, *feature_shape = ops.shape(sequences)
    flat_positions = positions + length * ops.arange(batch_size, dtype="int32")[:, None]
    return ops.take(ops.reshape(sequences, (-1, *feature_shape)), flat_positions, axis=0)


def pool_maximum(groups: Tensor) -> Tensor:
    """Returns the maximum of each group: (N, group size, width) to (N, width).

    A pooling kernel stores the index of the maximum, so this and its gradient take a sixth of
    the time of `ops.max` and its gradient.
    """
    _, group_size, width = groups.shape
    pool_shape = group_size, 1
    images = ops.reshape(groups, (-1, group_size, 1, width))
    maxima = ops.max_pool(images, pool_shape, pool_shape, data_format="channels_last")
    return ops.reshape(maxima, (-1, width))


def count_true(mask: Tensor) -> Tensor:
    """Returns the number of true positions in each row of `mask` (B, t), as (B, 1)."""
    return ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True)


def round_up(length: Tensor, step: Tensor = LENGTH_STEP) -> Tensor:
    """Rounds `length` up to a multiple of `step`."""
    return length + -length % step


def mask_logits(logits: Tensor, mask: Tensor) -> Tensor:
    """Returns float32 `logits` that a softmax gives no weight where `mask` is false."""
    return ops.where(mask, ops.cast(logits, "float32"), MASKED_LOGIT)


def validate_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Raises a ValueError that names the argument `name` unless `value` is in `choices`."""
    if value not in choices:
        raise ValueError(f"`{name}` must be one of {list(choices)}; received {value!r}.")


def compute_answer_log_odds(logits: Tensor) -> Tensor:
    """Returns the log odds that a window contains an answer: (..., 2, m + 1) to (...).

    They compare the words' probability with the sentinel's, averaged over start and end.
    """
    return ops.mean(ops.logsumexp(logits[..., 1:], axis=-1) - logits[..., 0], axis=-1)
