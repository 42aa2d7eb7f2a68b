"""Adjusts an answer's boundaries, so that it has whole identifiers and no stray punctuation."""

import tensorflow as tf
import tensorflow_text as tf_text

from dcn_keras.text.offsets import TextBuffer

_IDENTIFIER_PATTERNS = (
    r"(?:https?://|www\.)[\w.~:/?#@!$&*+=%-]*[\w/=]",  # URL
    r"\w[\w.+-]*@\w[\w-]*(?:\.\w[\w-]*)+",  # E-mail address
    r"\+\d{1,3}[ .-]?(?:\(\d{1,4}\)[ .-]?)?\d{1,5}(?:[ .-]?\d{2,5}){2,4}\b",  # +1 415 555 0132
    r"\(\d{2,5}\)[ -]?\d{3,4}[ -]?\d{3,4}\b",  # (020) 7946 0169
    r"\b\d{3}[.-]\d{3}[.-]\d{4}\b",  # 415-555-0132
    r"\b0\d{1,4}[ -]\d{3,4}[ -]?\d{3,4}\b",  # 020 7946 0169
    r"\b(?:[A-Z][A-Z\d]*[/_-])+[A-Z]*\d[A-Z\d]*(?:[/_-][A-Z\d]+)*\b",  # INV-2027-0042
)
_IDENTIFIER = "|".join(_IDENTIFIER_PATTERNS)
_MAX_IDENTIFIER_BYTES = 256

# Each pattern's first group is what remains of an answer that matches it.
_LEADING_MARK_PATTERNS = (r"[,;:|)\]]+\s*(.*\w.*)", r'"([^"]*\w[^"]*)', r"\(([^()]*\w[^()]*)")
_TRAILING_MARK_PATTERNS = (
    r"([^()]*[^()\s])\s*\)[,.;:]?",
    r'([^"]*[^"\d\s])\s*"[,.;:]?',
    r"(.*[\pL\pN].*?)(?:\s*[,;:|(\[–—]|\s+[/-])+",
)
# A final period stays after an abbreviation, and in an answer of sentence length.
_FINAL_PERIOD = r"(?:\S+\s+){0,7}\S*[\pL\pN]\."
_ABBREVIATION = (
    r"(?s)(?:.*[^\pL\pN])?(?:\pL|Inc|Ltd|Corp|Co|Bros|Jr|Sr|St|Ave|Rd|Blvd|Dept|etc|al)\."
)


def adjust_boundaries(
    buffer: TextBuffer, text_index: tf.Tensor, start: tf.Tensor, end: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the adjusted byte offsets of spans (rows, k) in the texts at `text_index`."""
    answers = original = buffer.slice_bytes(text_index, start, end)
    for pattern in _LEADING_MARK_PATTERNS:
        answers = tf.strings.regex_replace(answers, f"(?s)^{pattern}$", r"\1")
    start += tf.strings.length(original) - tf.strings.length(answers)
    for pattern in _TRAILING_MARK_PATTERNS:
        answers = tf.strings.regex_replace(answers, f"(?s)^{pattern}$", r"\1")
    has_period = tf.strings.regex_full_match(answers, _FINAL_PERIOD)
    has_period &= ~tf.strings.regex_full_match(answers, _ABBREVIATION)
    end = start + tf.strings.length(answers) - tf.cast(has_period, tf.int32)
    return _extend_to_identifiers(buffer, text_index, start, end)


def _extend_to_identifiers(
    buffer: TextBuffer, text_index: tf.Tensor, start: tf.Tensor, end: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    margin = tf.where(end > 0, _MAX_IDENTIFIER_BYTES, 0)
    offset = tf.maximum(start - margin, 0)
    limit = tf.minimum(end + margin, tf.gather(buffer.lengths, text_index))
    excerpts = tf.reshape(buffer.slice_bytes(text_index, offset, limit), [-1])
    # The split op reads C strings, so it would stop at the first NUL.
    excerpts = tf.strings.regex_replace(excerpts, r"\x00", " ")
    parts, starts, ends = tf_text.regex_split_with_offsets(excerpts, _IDENTIFIER, _IDENTIFIER)

    span = tf.cast(parts.value_rowids(), tf.int32)
    offset, flat_start, flat_end = (tf.reshape(values, [-1]) for values in (offset, start, end))
    starts, ends = (tf.cast(x.values, tf.int32) + tf.gather(offset, span) for x in (starts, ends))
    overlaps = (starts < tf.gather(flat_end, span)) & (ends > tf.gather(flat_start, span))
    matches = tf.where(overlaps & tf.strings.regex_full_match(parts.values, _IDENTIFIER))[:, 0]
    indices = tf.gather(span, matches)[:, None]
    flat_start = tf.tensor_scatter_nd_min(flat_start, indices, tf.gather(starts, matches))
    flat_end = tf.tensor_scatter_nd_max(flat_end, indices, tf.gather(ends, matches))
    return tf.reshape(flat_start, tf.shape(start)), tf.reshape(flat_end, tf.shape(end))
