"""Aligns the tokens of a checkpoint's own tokenizer with this package's words."""

import abc
from typing import NamedTuple

import tensorflow as tf

from dcn_keras.layers.layout import LAYOUT_STRIDE, NO_SPACE
from dcn_keras.limits import MAX_WORD_TOKENS
from dcn_keras.text.offsets import TextBuffer
from dcn_keras.text.separators import Separators
from dcn_keras.text.tokenizers import Tokenizer, Tokens
from dcn_keras.text.words import split_words


class Subwords(NamedTuple):
    """Int32 vectors: each token's id, the index of its text, and its own byte range in that."""

    ids: tf.Tensor
    text_index: tf.Tensor
    starts: tf.Tensor
    ends: tf.Tensor


class AlignedTokenizer(Tokenizer):
    """Keeps every id of `split_subwords`, and widens each token's range to the words it overlaps.

    A token of whitespace has an empty range at the end of the previous word, and cannot start or
    end an answer. A text without a visible word has no tokens.
    """

    @abc.abstractmethod
    def split_subwords(self, texts: tf.Tensor) -> Subwords:
        """Tokenizes a vector of strings as the checkpoint's tokenizer does."""

    def __call__(self, texts: tf.Tensor) -> Tokens:
        """Tokenizes a vector of strings."""
        words, subwords = _find_visible_words(texts), self.split_subwords(texts)
        kept = tf.where(tf.gather(words.lengths, subwords.text_index) > 0)[:, 0]
        ids, text_index, starts, ends = (tf.gather(values, kept) for values in subwords)

        text_offsets = TextBuffer(texts).text_offsets
        word_base, base = (tf.gather(text_offsets, i) for i in (words.text_index, text_index))
        first_word = tf.searchsorted(word_base + words.ends, base + starts, "right")
        last_word = tf.searchsorted(word_base + words.starts, base + ends, "left") - 1
        is_visible = first_word <= last_word
        is_start = is_visible & (first_word > tf.pad(last_word + 1, [[1, 0]])[:-1] - 1)
        is_end = is_visible & (last_word < tf.concat([first_word, [tf.int32.max]], 0)[1:])

        is_leading_space = last_word < tf.gather(words.splits, text_index)
        ends = tf.where(is_leading_space, 0, tf.gather(words.ends, tf.maximum(last_word, 0)))
        word_index = tf.maximum(tf.minimum(first_word, last_word), 0)
        separators = Separators(texts, words)
        if self.layout:
            layouts = tf.gather(separators.get_layouts(), word_index)
            ids += LAYOUT_STRIDE * tf.where(is_start, layouts, NO_SPACE)
        # Any word must fit in an answer, so each part of a long word stands for all of it.
        part_index = count_since_last(is_start | ~is_visible) % MAX_WORD_TOKENS
        return Tokens(
            ids=ids,
            starts=tf.where(is_visible, tf.gather(words.starts, word_index), ends),
            ends=ends,
            is_word_start=is_visible & (part_index == 0),
            is_word_end=is_end | (part_index == MAX_WORD_TOKENS - 1),
            splits=tf.searchsorted(text_index, tf.range(tf.size(texts) + 1)),
            cell_index=tf.gather(separators.get_cell_index(), word_index),
        )


def count_since_last(is_marked: tf.Tensor) -> tf.Tensor:
    """Returns each index's distance from the last marked index up to it. Index 0 must be marked."""
    marked = tf.cast(tf.where(is_marked)[:, 0], tf.int32)
    group = tf.cumsum(tf.cast(is_marked, tf.int32)) - 1
    return tf.range(tf.size(is_marked)) - tf.gather(marked, group)


def _find_visible_words(texts: tf.Tensor) -> Tokens:
    """Returns one token, without an id, for each word that is not only format characters."""
    words, starts, ends = split_words(texts)
    unique_words, unique_index = tf.unique(words.values)
    is_visible = tf.gather(~tf.strings.regex_full_match(unique_words, r"\p{Cf}*"), unique_index)
    kept = tf.where(is_visible)[:, 0]
    starts, ends = (tf.cast(tf.gather(x.values, kept), tf.int32) for x in (starts, ends))
    is_boundary = tf.ones_like(kept, tf.bool)
    splits = tf.searchsorted(kept, words.row_splits)
    return Tokens(None, starts, ends, is_boundary, is_boundary, splits)
