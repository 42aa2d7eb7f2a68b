"""Converts text to token ids, with each token's offsets in the original text."""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf
import tensorflow_text as tf_text

from dcn_keras.layers.characters import WORD_BYTES
from dcn_keras.layers.common import UNKNOWN_WORD_ID
from dcn_keras.layers.layout import LAYOUT_STRIDE
from dcn_keras.limits import MAX_WORD_TOKENS
from dcn_keras.text.separators import Separators
from dcn_keras.text.windows import slice_padded
from dcn_keras.text.words import normalize_words, split_words


class Tokens(NamedTuple):
    """The concatenated tokens of several texts. Text i has `splits[i]` to `splits[i + 1]`.

    Attributes:
        ids: The token ids.
        starts: The byte offset, within its text, at which each token's word starts.
        ends: The byte offset after that word.
        is_word_start: Whether each token is the first of its word.
        is_word_end: Whether it is the last.
        splits: The index of each text's first token, followed by the token count.
        cell_index: A number that changes at each boundary of a table cell.
        characters: The first `WORD_BYTES` of each token's word, if the model reads them.
    """

    ids: tf.Tensor
    starts: tf.Tensor
    ends: tf.Tensor
    is_word_start: tf.Tensor
    is_word_end: tf.Tensor
    splits: tf.Tensor
    cell_index: tf.Tensor = None
    characters: tf.Tensor = None

    @property
    def text_index(self) -> tf.Tensor:
        """The index of each token's text."""
        return tf.cast(tf.ragged.row_splits_to_segment_ids(self.splits), tf.int32)

    @property
    def lengths(self) -> tf.Tensor:
        """The token count of each text."""
        return self.splits[1:] - self.splits[:-1]

    def slice_inputs(
        self, side: str, offsets: tf.Tensor, lengths: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        """Returns a model's padded inputs for the `side` "document" or "question"."""
        inputs = {f"{side}_ids": slice_padded(self.ids, offsets, lengths)}
        if self.characters is not None:
            characters = slice_padded(self.characters, offsets, lengths)
            inputs[f"{side}_characters"] = tf.cast(characters, tf.int32)
        return inputs


class Tokenizer(abc.ABC):
    """Converts valid UTF-8 to `Tokens`. Id 0 is reserved for padding."""

    layout = False  # Whether the ids include the features of `layers.layout`.
    characters = False  # Whether the tokens include them.

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self.vocabulary = vocabulary
        self.resources: list[Any] = []  # Lookup tables that a SavedModel must track.

    @abc.abstractmethod
    def __call__(self, texts: tf.Tensor) -> Tokens:
        """Tokenizes a vector of strings."""

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments, except the vocabulary."""
        return {}


class _WordByWordTokenizer(Tokenizer):
    """Splits text into words, then each word into ids."""

    def __call__(self, texts: tf.Tensor) -> Tokens:
        words, starts, ends = split_words(texts)
        unique_words, unique_index = tf.unique(words.values)
        unique_words = normalize_words(unique_words)
        unique_ids = self._encode_words(unique_words)[:, :MAX_WORD_TOKENS]
        ids = tf.gather(unique_ids, unique_index)
        word_index = ids.value_rowids()
        token_index = tf.range(tf.size(word_index, tf.int64))
        tokens = Tokens(
            ids=tf.maximum(tf.cast(ids.values, tf.int32), 1),
            starts=tf.cast(tf.gather(starts.values, word_index), tf.int32),
            ends=tf.cast(tf.gather(ends.values, word_index), tf.int32),
            is_word_start=tf.equal(token_index, tf.gather(ids.row_splits, word_index)),
            is_word_end=tf.equal(token_index + 1, tf.gather(ids.row_splits, word_index + 1)),
            splits=tf.cast(tf.gather(ids.row_splits, words.row_splits), tf.int32),
        )
        if self.characters:
            characters = tf.io.decode_raw(unique_words, tf.uint8, fixed_length=WORD_BYTES)
            characters = tf.gather(characters, tf.gather(unique_index, word_index))
            tokens = tokens._replace(characters=tf.reshape(characters, (-1, WORD_BYTES)))
        separators = Separators(texts, tokens)
        layouts = separators.get_layouts() if self.layout else 0
        return tokens._replace(
            ids=tokens.ids + LAYOUT_STRIDE * layouts, cell_index=separators.get_cell_index()
        )

    @abc.abstractmethod
    def _encode_words(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Returns the ids of each normalized word. Only an empty word has none."""


class WordTokenizer(_WordByWordTokenizer):
    """One id for each word, by exact match: 1 if it is unknown, else its index plus 2.

    Args:
        vocabulary: The words.
        characters: Whether to return each word's bytes too, for an encoder with character features.
    """

    RESERVED_IDS = 2

    def __init__(self, vocabulary: Sequence[str], characters: bool = False) -> None:
        super().__init__(vocabulary)
        self.characters = characters
        ids = tf.range(len(vocabulary)) + self.RESERVED_IDS
        entries = tf.lookup.KeyValueTensorInitializer(tf.constant(vocabulary, tf.string), ids)
        self._table = tf.lookup.StaticHashTable(entries, default_value=UNKNOWN_WORD_ID)
        self.resources.append(self._table)

    def _encode_words(self, words: tf.Tensor) -> tf.RaggedTensor:
        is_visible = tf.not_equal(words, "")
        ids = self._table.lookup(tf.boolean_mask(words, is_visible))
        return tf.RaggedTensor.from_row_lengths(ids, tf.cast(is_visible, tf.int64), validate=False)

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments, except the vocabulary."""
        return {"characters": self.characters}


class WordPieceTokenizer(_WordByWordTokenizer):
    """BERT's WordPiece.

    Args:
        vocabulary: The word pieces.
        lowercase: Whether to lowercase and to remove accents, as uncased BERT does.
        layout: Whether to add the features of `layers.layout` to the ids, for a `SeparateEncoder`.
    """

    def __init__(self, vocabulary: Sequence[str], lowercase: bool, layout: bool = False) -> None:
        super().__init__(vocabulary)
        self.layout = layout
        self.lowercase = lowercase
        self._wordpiece = tf_text.FastWordpieceTokenizer(list(vocabulary), no_pretokenization=True)

    def _encode_words(self, words: tf.Tensor) -> tf.RaggedTensor:
        if self.lowercase:
            words = tf_text.normalize_utf8(tf.strings.lower(words, encoding="utf-8"), "NFD")
            unaccented = tf.strings.regex_replace(words, r"\p{Mn}", "")
            # A word that consists of accents is visible, so it must keep a token.
            words = tf.where(tf.equal(unaccented, ""), words, unaccented)
        return self._wordpiece.tokenize(words)

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments, except the vocabulary."""
        return {"lowercase": self.lowercase, "layout": self.layout}
