"""Runs a function over rows in micro-batches of one padded length and bounded size."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

MAX_MICROBATCH_TOKENS = 4096


def get_microbatch_bounds(lengths: tf.Tensor, max_tokens: int) -> tf.Tensor:
    """Returns the index at which each micro-batch of sorted `lengths` starts, then their count.

    A micro-batch has rows of one length, and at most `max_tokens` tokens unless it has one row.
    Its row count is a power of two, because oneDNN generates code for each new shape.
    """
    _, group, counts = tf.unique_with_counts(lengths)
    rank = tf.range(tf.size(lengths)) - tf.gather(tf.cumsum(counts, exclusive=True), group)
    # 13 rows are split into 8, 4 and 1: by the highest bit in which rank and count differ.
    differing_bits = tf.bitwise.bitwise_xor(rank, tf.gather(counts, group))
    max_rows = tf.minimum(differing_bits, max_tokens // lengths)
    powers = 2 ** tf.range(max_tokens.bit_length())
    row_counts = tf.reduce_max(tf.where(powers <= max_rows[:, None], powers, 1), axis=1)
    is_start = tf.concat([tf.equal(rank % row_counts, 0), [True]], axis=0)
    return tf.cast(tf.where(is_start)[:, 0], tf.int32)


def map_microbatches(
    function: Callable[[tf.Tensor], Any],
    lengths: tf.Tensor,
    empty_outputs: Any,
    max_tokens: int = MAX_MICROBATCH_TOKENS,
) -> tuple[Any, tf.Tensor]:
    """Calls `function` on the row indices of each micro-batch.

    Args:
        function: Returns a structure of tensors.
        lengths: Each row's padded length.
        empty_outputs: The structure that `function` would return for no rows.
        max_tokens: The maximum sum of lengths in a micro-batch.

    Returns:
        The outputs, concatenated along axis 0, and the row indices in the order of the outputs.
    """
    order = tf.argsort(lengths, stable=True)
    bounds = get_microbatch_bounds(tf.gather(lengths, order), max_tokens)
    # With two iterations in flight, one uses the cores that the other's small ops leave idle.
    return concatenate_outputs(function, order, bounds, empty_outputs, 2), order


def concatenate_outputs(
    function: Callable[[tf.Tensor], Any],
    order: tf.Tensor,
    bounds: tf.Tensor,
    empty_outputs: Any,
    parallel_iterations: int,
) -> Any:
    """Calls `function` on the slices of `order` between `bounds`, and concatenates the outputs."""

    def run_slice(index: tf.Tensor, arrays: list[tf.TensorArray]) -> tuple[Any, ...]:
        outputs = tf.nest.flatten(function(order[bounds[index] : bounds[index + 1]]))
        return index + 1, [a.write(index + 1, v) for a, v in zip(arrays, outputs, strict=True)]

    empties = tf.nest.flatten(empty_outputs)
    arrays = [
        tf.TensorArray(empty.dtype, tf.size(bounds), infer_shape=False).write(0, empty)
        for empty in empties
    ]
    _, arrays = tf.while_loop(
        lambda index, _: index < tf.size(bounds) - 1,
        run_slice,
        (0, arrays),
        parallel_iterations=parallel_iterations,
    )
    outputs = [
        tf.ensure_shape(array.concat(), [None, *empty.shape[1:]])
        for array, empty in zip(arrays, empties, strict=True)
    ]
    return tf.nest.pack_sequence_as(empty_outputs, outputs)
