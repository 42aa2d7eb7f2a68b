"""Finds the best spans of each window, with weights that are comparable across windows.

A span's weight is its window's odds of containing the answer, times the span's probability
among the window's valid spans. A Hugging Face checkpoint may never have learned those odds, so its
spans are compared by their logits alone, as in Transformers.
"""

from typing import NamedTuple

import tensorflow as tf

from dcn_keras.layers.common import MASKED_LOGIT, compute_answer_log_odds
from dcn_keras.limits import MAX_WORD_TOKENS
from dcn_keras.text.tokenizers import Tokens
from dcn_keras.text.windows import Windows, slice_padded

# A token that a cascade dropped scores this far below the window's best token. If it were masked,
# a window whose kept tokens contain no whole word would have no span.
_DROPPED_TOKEN_PENALTY = 30.0


class SpanSearch(NamedTuple):
    """Which spans to find.

    Attributes:
        k: The number of spans for each window.
        max_length: The maximum token count of a span of several words.
        allow_overlap: Whether a span may overlap a better one.
        uses_raw_logits: Whether a span's log weight is the sum of its two logits, and a window's
            log odds compare its best span, not all words, with the sentinel.
    """

    k: tf.Tensor
    max_length: tf.Tensor
    allow_overlap: bool = False
    uses_raw_logits: bool = False


class Candidates(NamedTuple):
    """The k best spans of each window or document.

    Attributes:
        log_weight: Each span's log weight (N, k), about `MASKED_LOGIT` where there is no span.
        start: The index of its first token.
        end: The index of its last token.
        total_log_weight: The log of the summed weight of all spans that the window owns (N,).
        log_odds: The log odds that the window contains an answer (N,).
    """

    log_weight: tf.Tensor
    start: tf.Tensor
    end: tf.Tensor
    total_log_weight: tf.Tensor
    log_odds: tf.Tensor


def find_candidates(
    logits: tf.Tensor, windows: Windows, tokens: Tokens, search: SpanSearch
) -> Candidates:
    """Finds each window's best spans of whole words that lie within one table cell.

    Args:
        logits: Start and end logits (N, 2, m + 1), the sentinel's first.
        windows: The N windows. Their offsets, and the result's indices, refer to `tokens`.
        tokens: The contexts' tokens.
        search: The number and the length of the spans.
    """
    is_word_start, is_word_end, word_starts, cell_index = (
        slice_padded(values, windows.offset, windows.length)
        for values in (tokens.is_word_start, tokens.is_word_end, tokens.starts, tokens.cell_index)
    )
    positions = tf.range(tf.shape(is_word_start)[1])
    distances = tf.range(tf.maximum(search.max_length, MAX_WORD_TOKENS))
    last_positions = positions[:, None] + distances

    def gather_last(values: tf.Tensor) -> tf.Tensor:  # (N, m) to (N, m, lengths)
        return tf.gather(tf.pad(values, [[0, 0], [0, tf.size(distances)]]), last_positions, axis=1)

    is_one_word = word_starts[:, :, None] == gather_last(word_starts)
    is_valid = is_word_start[:, :, None] & gather_last(is_word_end)
    is_valid &= cell_index[:, :, None] == gather_last(cell_index)
    is_valid &= (distances < search.max_length) | is_one_word
    log_odds = compute_answer_log_odds(logits)
    sentinel_logits, logits = logits[:, :, 0], logits[:, :, 1:]
    dropped_logits = tf.reduce_max(logits, axis=2, keepdims=True) - _DROPPED_TOKEN_PENALTY
    logits = tf.where(logits < MASKED_LOGIT / 2, dropped_logits, logits)
    weights = tf.where(is_valid, logits[:, 0, :, None] + gather_last(logits[:, 1]), MASKED_LOGIT)
    if search.uses_raw_logits:
        log_odds = tf.reduce_max(weights, axis=(1, 2)) / 2 - tf.reduce_mean(sentinel_logits, axis=1)
    else:
        weights += (log_odds - tf.reduce_logsumexp(weights, axis=(1, 2)))[:, None, None]

    is_owned = windows.get_owned_mask(tf.size(positions))
    weights = tf.where(is_owned[:, :, None] & is_valid, weights, MASKED_LOGIT)
    weights = tf.reshape(weights, (tf.shape(weights)[0], -1))
    starts = tf.repeat(positions, tf.size(distances))
    ends = tf.reshape(last_positions, [-1])
    if search.allow_overlap:
        log_weight, index = tf.math.top_k(weights, search.k)
    else:
        log_weight, index = select_disjoint_spans(weights, starts[None], ends[None] + 1, search.k)
    start, end = (windows.offset[:, None] + tf.gather(x, index) for x in (starts, ends))
    return Candidates(log_weight, start, end, tf.reduce_logsumexp(weights, axis=1), log_odds)


def select_disjoint_spans(
    weights: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor, k: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Selects, `k` times, each row's best span that overlaps none selected before.

    Args:
        weights: The spans' weights (rows, spans), `MASKED_LOGIT` for no span.
        starts: Their starts, broadcastable to that shape.
        ends: Their exclusive ends.
        k: The number of spans to select.

    Returns:
        The weights and indices (rows, k). After a row's last span, the weight is `MASKED_LOGIT`.
    """
    row_count = tf.shape(weights)[0]
    # All rows read row 0 of shared starts and ends.
    rows = tf.minimum(tf.range(row_count), tf.shape(starts)[0] - 1)

    def select_next(
        weights: tf.Tensor, best: tf.Tensor, indices: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        previous = tf.stack([rows, indices[:, -1]], axis=1)
        start, end = (tf.gather_nd(values, previous)[:, None] for values in (starts, ends))
        weights = tf.where((starts < end) & (ends > start), MASKED_LOGIT, weights)
        weight, index = tf.math.top_k(weights, 1)
        return weights, tf.concat([best, weight], axis=1), tf.concat([indices, index], axis=1)

    _, best, indices = tf.while_loop(
        lambda _, best, __: tf.shape(best)[1] < k,
        select_next,
        (weights, *tf.math.top_k(weights, 1)),
        shape_invariants=(tf.TensorShape([None, None]),) * 3,
    )
    return best, indices
