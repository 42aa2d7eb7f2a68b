"""What the whitespace and the bars between tokens say about a text's layout."""

from typing import TYPE_CHECKING

import tensorflow as tf

from dcn_keras.layers import layout
from dcn_keras.text.offsets import TextBuffer

if TYPE_CHECKING:
    from dcn_keras.text.tokenizers import Tokens

# In ascending order of precedence.
_SEPARATOR_PATTERNS = {
    layout.SPACE: ".",
    layout.COLUMN_GAP: r"(?:\t|\p{Zs}{3})",
    layout.LINE_BREAK: r"[\n\r\f\x{85}\p{Zl}\p{Zp}]",
}


class Separators:
    """The gap before each of the `tokens` of `texts`. A text starts with a line break."""

    def __init__(self, texts: tf.Tensor, tokens: "Tokens") -> None:
        buffer, text_index = TextBuffer(texts), tokens.text_index
        is_first = tf.range(tf.size(text_index)) == tf.gather(tokens.splits, text_index)
        has_gap = tokens.is_word_start & ~is_first
        gap_starts = tf.where(has_gap, _shift(tokens.ends), tokens.starts)
        self._gaps = tf.unique(buffer.slice_bytes(text_index, gap_starts, tokens.starts))
        word_ends = tf.where(tokens.is_word_start, tokens.ends, tokens.starts)
        self._words = tf.unique(buffer.slice_bytes(text_index, tokens.starts, word_ends))

        separators = tf.fill(tf.shape(self._gaps.y), layout.NO_SPACE)
        for separator, pattern in _SEPARATOR_PATTERNS.items():
            matches = tf.strings.regex_full_match(self._gaps.y, f"(?s).*{pattern}.*")
            separators = tf.where(matches, separator, separators)
        separators = tf.gather(separators, self._gaps.idx)
        self._separators = tf.where(is_first, layout.LINE_BREAK, separators)

    def get_layouts(self) -> tf.Tensor:
        """Returns each token's feature from `layers.layout`."""
        is_capitalized = _match(self._words, r"\p{Cf}*\p{Lu}.*")
        return self._separators + layout.CAPITALIZED * is_capitalized

    def get_cell_index(self) -> tf.Tensor:
        """Numbers the table cells, and the runs of other text between them.

        A line is a table row if it has a tab between two words, or two bars or wide gaps.
        """
        is_line_start = tf.cast(self._separators == layout.LINE_BREAK, tf.int32)
        is_gap = tf.cast(self._separators == layout.COLUMN_GAP, tf.int32)
        is_bar = _match(self._words, r"\|")
        evidence = is_bar + is_gap * (1 + _match(self._gaps, r".*\t.*"))
        line = tf.cumsum(is_line_start)
        is_row = tf.cast(tf.gather(tf.math.segment_sum(evidence, line), line) >= 2, tf.int32)
        starts_cell = is_row * (is_line_start + is_gap + is_bar + _shift(is_bar))
        return tf.cumsum(starts_cell + is_line_start * _shift(is_row))


def _match(strings: tuple[tf.Tensor, tf.Tensor], pattern: str) -> tf.Tensor:
    """Returns 1 for each token whose entry in a result of `tf.unique` matches, else 0."""
    return tf.gather(
        tf.cast(tf.strings.regex_full_match(strings[0], pattern), tf.int32), strings[1]
    )


def _shift(values: tf.Tensor) -> tf.Tensor:
    """Returns the previous token's value, and 0 for the first token."""
    return tf.pad(values, [[1, 0]])[:-1]
