"""Overlapping windows over contexts of any length."""

from typing import NamedTuple

import tensorflow as tf

from dcn_keras.layers.common import round_up


class Windows(NamedTuple):
    """Vectors with one entry for each window.

    Every token is owned by exactly one window, and only that window may start an answer at it.

    Attributes:
        row: The index of the window's context.
        offset: The index of its first token.
        length: Its token count.
        owned_start: The index, within the window, of the first token that it owns.
        owned_end: The index after the last token that it owns.
    """

    row: tf.Tensor
    offset: tf.Tensor
    length: tf.Tensor
    owned_start: tf.Tensor
    owned_end: tf.Tensor

    def gather(self, indices: tf.Tensor) -> "Windows":
        """Returns the windows at `indices`."""
        return Windows(*(tf.gather(field, indices) for field in self))

    def get_owned_mask(self, length: tf.Tensor) -> tf.Tensor:
        """Returns whether each window owns each of its first `length` tokens."""
        positions = tf.range(length)
        return (positions >= self.owned_start[:, None]) & (positions < self.owned_end[:, None])


def split_windows(lengths: tf.Tensor, window: int, margin: tf.Tensor | int) -> Windows:
    """Covers contexts of `lengths` tokens with the minimum number of windows.

    A context's windows differ in length by at most one token. Each has `margin` tokens
    on both sides of the tokens that it owns, except at the context's ends.
    An empty context has no window.
    """
    inner_lengths = lengths - 2 * margin
    counts = -(-inner_lengths // (window - 2 * margin))
    counts = tf.where(lengths > window, counts, tf.sign(lengths))
    indices = tf.ragged.range(counts)
    row, index = tf.cast(indices.value_rowids(), tf.int32), indices.values
    inner_lengths, counts = tf.gather(inner_lengths, row), tf.gather(counts, row)

    def get_offset(i: tf.Tensor) -> tf.Tensor:
        return i * (inner_lengths // counts) + tf.minimum(i, inner_lengths % counts)

    length = get_offset(index + 1) - get_offset(index) + 2 * margin
    return Windows(
        row=row,
        offset=get_offset(index),
        length=length,
        owned_start=tf.where(index > 0, margin, 0),
        owned_end=tf.where(index < counts - 1, length - margin, length),
    )


def slice_padded(values: tf.Tensor, offsets: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """Stacks `values[offset : offset + length]` for each pair, padded with zeros or false."""
    positions = tf.range(round_up(tf.reduce_max(lengths)))
    is_inside = positions < lengths[:, None]
    slices = tf.gather(values, tf.where(is_inside, offsets[:, None] + positions, 0))
    is_inside = is_inside[(..., *[None] * (values.shape.rank - 1))]
    return tf.where(is_inside, slices, tf.zeros((), values.dtype))
