"""Ranks spans across windows and documents, removes overlaps, and applies the threshold."""

from typing import NamedTuple

import tensorflow as tf

from dcn_keras.layers.common import MASKED_LOGIT
from dcn_keras.preprocessing.preprocessor import STATUS_OK
from dcn_keras.text.boundaries import adjust_boundaries
from dcn_keras.text.offsets import TextBuffer
from dcn_keras.text.spans import Candidates, select_disjoint_spans

Outputs = dict[str, tf.Tensor]
_MARKS = r"""[.,;:!?'"\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\s]+"""


class Ranking(NamedTuple):
    """The k best spans of each row.

    Attributes:
        index: Each span's index into the flattened candidates (rows, k), or -1 for no span.
        score: Its probability, or 0.
        no_answer_score: The probability that the row has no answer (rows,).
        excess_log_weight: The log of the row's total span weight, minus its log odds.
    """

    index: tf.Tensor
    score: tf.Tensor
    no_answer_score: tf.Tensor
    excess_log_weight: tf.Tensor

    def gather(self, values: tf.Tensor, default: float | str = 0) -> tf.Tensor:
        """Returns each span's entry of `values`, which has the shape of the candidates."""
        return tf.gather(tf.concat([[default], tf.reshape(values, [-1])], 0), self.index + 1)


def rank_candidates(
    candidates: Candidates, row: tf.Tensor, row_count: tf.Tensor, span_count: tf.Tensor
) -> Ranking:
    """Merges the candidates of all windows that belong to the same `row`, and keeps `span_count`.

    A row's probability of having an answer comes from its best window, so that it does not
    grow with the length of the context. Its spans divide that probability by weight.
    """
    k = tf.shape(candidates.log_weight)[1]
    maximum = tf.math.unsorted_segment_max(candidates.total_log_weight, row, row_count)
    relative_weight = tf.exp(candidates.total_log_weight - tf.gather(maximum, row))
    total = maximum + tf.math.log(tf.math.unsorted_segment_sum(relative_weight, row, row_count))
    log_odds = tf.math.unsorted_segment_max(candidates.log_odds, row, row_count)

    # The sorts are stable, so the order of equal weights does not depend on k.
    log_weight, span_row = tf.reshape(candidates.log_weight, [-1]), tf.repeat(row, k)
    order = tf.argsort(log_weight, direction="DESCENDING", stable=True)
    order = tf.gather(order, tf.argsort(tf.gather(span_row, order), stable=True))
    span_counts = tf.math.unsorted_segment_sum(tf.ones_like(span_row), span_row, row_count)
    ranks = tf.cumsum(span_counts, exclusive=True)[:, None] + tf.range(span_count)
    has_span = tf.range(span_count) < span_counts[:, None]
    index = tf.gather(tf.concat([[-1], order], 0), tf.where(has_span, ranks + 1, 0))

    best_weight = tf.gather(tf.concat([[MASKED_LOGIT], log_weight], 0), index + 1)
    is_found = best_weight > MASKED_LOGIT / 2
    score = tf.exp(tf.minimum(best_weight - total[:, None], 0.0)) * tf.sigmoid(log_odds)[:, None]
    return Ranking(
        index=tf.where(is_found, index, -1),
        # Rounding must not raise the sum of a row's scores above 1.
        score=tf.where(is_found, score * (1 - 2e-6), 0.0),
        no_answer_score=tf.where(span_counts > 0, tf.sigmoid(-log_odds), 1.0),
        excess_log_weight=tf.where(span_counts > 0, total - log_odds, 0.0),
    )


def finalize_spans(
    buffer: TextBuffer,
    text_index: tf.Tensor,
    start: tf.Tensor,
    end: tf.Tensor,
    score: tf.Tensor,
    k: tf.Tensor,
) -> Outputs:
    """Converts ranked byte ranges to `k` disjoint answers, with offsets in code points."""
    start, end = adjust_boundaries(buffer, text_index, start, end)
    # A mark beside a better answer often has the next highest score.
    is_mark = tf.strings.regex_full_match(buffer.slice_bytes(text_index, start, end), _MARKS)
    is_valid = (end > 0) & ~(is_mark & (tf.range(tf.shape(end)[1]) > 0))
    score, index = select_disjoint_spans(tf.where(is_valid, score, MASKED_LOGIT), start, end, k)
    is_found = score >= 0
    start, end = (tf.where(is_found, tf.gather(x, index, batch_dims=1), 0) for x in (start, end))
    offsets = buffer.count_code_points(text_index, tf.stack([start, end]))
    return {
        "answer": buffer.slice_bytes(text_index, start, end),
        "start": offsets[0],
        "end": offsets[1],
        "score": tf.maximum(score, 0.0),
    }


def merge_documents(outputs: Outputs) -> Outputs:
    """Merges accepted rows that have one question into one row, and adds `document` (1, k)."""
    row_count, k = tf.unstack(tf.shape(outputs["score"]))
    # A float32 probability of 0 or 1 must still give finite odds.
    no_answer_score = tf.clip_by_value(outputs["no_answer_score"], 1e-30, 1 - 1e-7)
    log_odds = tf.math.log1p(-no_answer_score) - tf.math.log(no_answer_score)
    log_weight = tf.math.log(outputs["score"] + 1e-37) - tf.math.log(no_answer_score)[:, None]
    relevance = outputs["relevance"]
    log_weight = tf.where(outputs["end"] > 0, log_weight + relevance[:, None], MASKED_LOGIT)
    candidates = Candidates(
        log_weight, outputs["start"], outputs["end"], log_odds + relevance, log_odds
    )
    ranking = rank_candidates(candidates, tf.zeros([row_count], tf.int32), 1, k)
    document = tf.maximum(ranking.index, 0) // k
    return {
        "answer": ranking.gather(outputs["answer"], ""),
        "start": ranking.gather(outputs["start"]),
        "end": ranking.gather(outputs["end"]),
        "score": ranking.score,
        "document": document,
        "no_answer_score": ranking.no_answer_score,
        "iterations": tf.gather(outputs["iterations"], document[:, 0]),
        "status": outputs["status"][:1],
    }


def apply_no_answer_threshold(outputs: Outputs, threshold: tf.Tensor | float) -> Outputs:
    """Gives each accepted row whose `no_answer_score` exceeds `threshold` one empty answer.

    Adds `best_span_text`, the row's best answer before the threshold.
    """
    no_answer_score = outputs["no_answer_score"][:, None]
    abstains = (no_answer_score > threshold) & (outputs["status"] == STATUS_OK)[:, None]
    score = no_answer_score * tf.one_hot(0, tf.shape(outputs["score"])[1])
    empty = {"answer": "", "start": 0, "end": 0, "document": 0, "score": score}
    return {"best_span_text": outputs["answer"][:, 0]} | {
        name: tf.where(abstains, empty[name], value) if name in empty else value
        for name, value in outputs.items()
    }
