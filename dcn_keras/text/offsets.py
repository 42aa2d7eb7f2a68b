"""Converts between Python strings, string tensors, byte offsets and code point offsets."""

from collections.abc import Iterable

import tensorflow as tf


def encode_texts(texts: Iterable[str]) -> tf.Tensor:
    """Returns a string tensor. A lone surrogate becomes invalid UTF-8, which is refused later."""
    return tf.constant([text.encode("utf-8", "surrogatepass") for text in texts], tf.string)


class TextBuffer:
    """A vector of UTF-8 texts, concatenated so that a batch of lookups takes linear time."""

    def __init__(self, texts: tf.Tensor) -> None:
        self.content = tf.strings.reduce_join(texts)
        self.lengths = tf.strings.length(texts)
        self.text_offsets = tf.cumsum(self.lengths, exclusive=True)

    def count_code_points(self, text_index: tf.Tensor, byte_offset: tf.Tensor) -> tf.Tensor:
        """Converts byte offsets in the texts at `text_index` to code point offsets."""
        text_offset = tf.gather(self.text_offsets, text_index)
        is_leading_byte = tf.not_equal(tf.io.decode_raw(self.content, tf.uint8) // 64, 2)
        counts = tf.pad(tf.cumsum(tf.cast(is_leading_byte, tf.int32)), [[1, 0]])
        return tf.gather(counts, text_offset + byte_offset) - tf.gather(counts, text_offset)

    def slice_bytes(self, text_index: tf.Tensor, start: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
        """Returns the byte ranges from `start` to `end` of the texts at `text_index`."""
        offsets = tf.reshape(tf.gather(self.text_offsets, text_index) + start, [-1])
        slices = tf.strings.substr(self.content[None], offsets, tf.reshape(end - start, [-1]))
        return tf.reshape(slices, tf.shape(start))
