"""BERT's own normalization and word splitting, followed by WordPiece, with byte offsets."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tensorflow_text as tf_text

from dcn_keras.text.aligned_tokenizer import AlignedTokenizer, Subwords
from dcn_keras.text.offsets import TextBuffer

_MAX_WORD_CHARACTERS = 100  # A longer word is one unknown token.
_SPACE = r"[\t\n\r\p{Z}]"
_REMOVED = r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]"
_PUNCTUATION = r"[[:punct:]\p{P}]"
_IDEOGRAPH = (
    r"[\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF}"
    r"\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}]"
)


class BertTokenizer(AlignedTokenizer):
    """The tokenizer of a BERT or DistilBERT checkpoint.

    `WordPieceTokenizer` differs from it: it applies NFC, splits at every symbol and at every
    character of a script without spaces, and truncates long words.

    Args:
        vocabulary: The word pieces.
        lowercase: Whether to lowercase.
        strip_accents: Whether to remove accents.
        split_ideographs: Whether each CJK ideograph is a word.
        unknown_token: The entry of `vocabulary` for a word that cannot be split into pieces.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        lowercase: bool,
        strip_accents: bool,
        split_ideographs: bool = True,
        unknown_token: str = "[UNK]",
    ) -> None:
        super().__init__(vocabulary)
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.split_ideographs = split_ideographs
        self.unknown_token = unknown_token
        self._wordpiece = tf_text.FastWordpieceTokenizer(
            list(vocabulary),
            max_bytes_per_word=4 * _MAX_WORD_CHARACTERS,
            token_out_type=tf.int32,
            unknown_token=unknown_token,
            no_pretokenization=True,
        )

    def split_subwords(self, texts: tf.Tensor) -> Subwords:
        """Tokenizes a vector of strings as the checkpoint's tokenizer does."""
        # Normalizing each character on its own keeps its offset, and takes linear time.
        code_points, offsets = tf.strings.unicode_decode_with_offsets(texts, "UTF-8")
        alphabet, alphabet_index = tf.unique(code_points.values)
        alphabet = tf.strings.unicode_encode(alphabet[:, None], "UTF-8")
        normalized = TextBuffer(tf.gather(self._normalize(alphabet), alphabet_index))
        text_index = tf.cast(code_points.value_rowids(), tf.int32)
        text_lengths = tf.math.unsorted_segment_sum(normalized.lengths, text_index, tf.size(texts))
        text_offsets = tf.cumsum(text_lengths, exclusive=True)
        ids, starts, ends = self._encode_normalized(
            tf.strings.substr(normalized.content[None], text_offsets, text_lengths), text_offsets
        )

        first, last = (
            tf.searchsorted(normalized.text_offsets, offset, "right") - 1
            for offset in (starts, ends - 1)
        )
        character_starts = tf.cast(offsets.values, tf.int32)
        character_ends = character_starts + tf.gather(tf.strings.length(alphabet), alphabet_index)
        return Subwords(
            ids,
            tf.gather(text_index, first),
            tf.gather(character_starts, first),
            tf.gather(character_ends, last),
        )

    def _normalize(self, characters: tf.Tensor) -> tf.Tensor:
        """Returns each character's replacement, with spaces around one that is a word."""
        characters = tf.strings.regex_replace(characters, _SPACE, " ")
        characters = tf.strings.regex_replace(characters, _REMOVED, "")
        if self.split_ideographs:
            characters = tf.strings.regex_replace(characters, _IDEOGRAPH, r" \0 ")
        if self.strip_accents:
            characters = tf_text.normalize_utf8(characters, "NFD")
            characters = tf.strings.regex_replace(characters, r"\p{Mn}", "")
        if self.lowercase:
            characters = tf.strings.lower(characters, encoding="utf-8")
        return tf.strings.regex_replace(characters, _PUNCTUATION, r" \0 ")

    def _encode_normalized(
        self, texts: tf.Tensor, text_offsets: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Returns the ids, with their starts and ends in the concatenation of `texts`."""
        words, word_starts, _ = tf_text.regex_split_with_offsets(texts, " +")
        base = tf.cast(word_starts.values, tf.int32) + tf.gather(text_offsets, words.value_rowids())
        is_too_long = tf.strings.length(words.values, "UTF8_CHAR") > _MAX_WORD_CHARACTERS
        # No vocabulary has a token for a space.
        ids, starts, ends = self._wordpiece.tokenize_with_offsets(
            tf.where(is_too_long, " ", words.values)
        )
        base, is_too_long, word_lengths = (
            tf.gather(values, ids.value_rowids())
            for values in (base, is_too_long, tf.strings.length(words.values))
        )
        ends = tf.where(is_too_long, word_lengths, tf.cast(ends.values, tf.int32))
        return ids.values, base + tf.cast(starts.values, tf.int32), base + ends

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments, except the vocabulary."""
        names = "lowercase", "strip_accents", "split_ideographs", "unknown_token"
        return {name: getattr(self, name) for name in names}
