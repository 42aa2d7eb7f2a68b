"""Word segmentation and normalization. Every answer starts and ends at a word boundary."""

import tensorflow as tf
import tensorflow_text as tf_text

_WHITESPACE = r"[\p{Z}\p{Cc}\x{200B}\x{FEFF}]+"
# Scripts written without spaces, in which any character can start or end an answer.
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\x{30FC}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_FLAG_EMOJI = r"[\x{1F1E6}-\x{1F1FF}]{2}"
# Combining marks, skin tones and joined emoji belong to the preceding character.
_MODIFIERS = r"(?:[\p{M}\x{1F3FB}-\x{1F3FF}]|\x{200D}\p{So})*"
_SINGLE_CHARACTER_WORD = (
    rf"(?:{_FLAG_EMOJI}|[\p{{P}}\p{{S}}\x{{1F000}}-\x{{1FAFF}}{_UNSPACED_SCRIPTS}]){_MODIFIERS}"
)
# Unicode normalization is quadratic in the length of a run of combining marks.
_MAX_NORMALIZED_CHARACTERS = 512


def split_words(texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor, tf.RaggedTensor]:
    """Returns each text's words, with their start and end offsets in bytes.

    A word is a punctuation mark, a symbol, a character of a script without spaces,
    or a run of any other characters between those and whitespace.
    """
    # The split op reads C strings, so it would stop at the first NUL.
    texts = tf.strings.regex_replace(texts, r"\x00", " ")
    delimiter = f"{_WHITESPACE}|{_SINGLE_CHARACTER_WORD}"
    return tf_text.regex_split_with_offsets(texts, delimiter, _SINGLE_CHARACTER_WORD)


def normalize_words(words: tf.Tensor) -> tf.Tensor:
    """Removes invisible format characters, truncates very long words and applies NFC."""
    words = tf.strings.regex_replace(words, r"\p{Cf}", "")
    words = tf.strings.substr(words, 0, _MAX_NORMALIZED_CHARACTERS, unit="UTF8_CHAR")
    return tf_text.normalize_utf8(words, "NFC")
