"""An ensemble of models."""

import functools
from collections.abc import Sequence

import tensorflow as tf

from dcn_keras.effort import Effort
from dcn_keras.inference.predictor import BasePredictor, SpanPredictions, SpanPredictor
from dcn_keras.layers.common import MASKED_LOGIT
from dcn_keras.limits import MAX_TEXT_BYTES, MAX_TOP_K
from dcn_keras.preprocessing.preprocessor import STATUS_OK, merge_statuses
from dcn_keras.text.spans import SpanSearch, select_disjoint_spans

_KEY_BASE = MAX_TEXT_BYTES + 1  # A span's key is start * _KEY_BASE + end, and 0 for no span.


class Ensemble(BasePredictor):
    """Scores each span with the mean of its members' probabilities.

    Spans are compared by their byte offsets, so members may differ in tokenizer and window.
    Each member contributes its `MAX_TOP_K` best spans, whatever `k` is.
    """

    def find_spans(
        self, question: tf.Tensor, context: tf.Tensor, search: SpanSearch, effort: Effort
    ) -> SpanPredictions:
        """Finds the best disjoint spans among those of all members."""
        member_search = search._replace(k=tf.constant(MAX_TOP_K), allow_overlap=True)
        results = [m.find_spans(question, context, member_search, effort) for m in self.members]
        fields = SpanPredictions(*map(list, zip(*results, strict=True)))
        status = functools.reduce(merge_statuses, fields.status)
        is_accepted = status == STATUS_OK

        starts, ends = (tf.cast(tf.concat(offsets, 1), tf.int64) for offsets in fields[:2])
        keys = tf.where(is_accepted[:, None], starts * _KEY_BASE + ends, 0)
        keys, totals = _sum_by_key(keys, tf.concat(fields.score, 1))
        weights = tf.where(keys > 0, totals, MASKED_LOGIT)
        total, index = select_disjoint_spans(
            weights, keys // _KEY_BASE, keys % _KEY_BASE, 2 * search.k - 1
        )
        best_keys = tf.where(total >= 0, tf.gather(keys, index, batch_dims=1), 0)
        return SpanPredictions(
            start=tf.cast(best_keys // _KEY_BASE, tf.int32),
            end=tf.cast(best_keys % _KEY_BASE, tf.int32),
            score=tf.maximum(total, 0.0) / len(results),
            no_answer_score=tf.where(is_accepted, tf.reduce_mean(fields.no_answer_score, 0), 1.0),
            iterations=tf.reduce_max(fields.iterations, axis=0),
            status=status,
            relevance=tf.reduce_mean(fields.relevance, 0),
        )


def create_ensemble(members: Sequence[SpanPredictor]) -> BasePredictor:
    """Returns an ensemble of `members`, or the member itself if there is only one."""
    return members[0] if len(members) == 1 else Ensemble(members)


def _sum_by_key(keys: tf.Tensor, values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns each row's sorted keys, with 0 for a duplicate, and the sum of each key's values."""
    order = tf.argsort(keys, stable=True)
    keys, values = (tf.gather(tensor, order, batch_dims=1) for tensor in (keys, values))
    is_new = tf.not_equal(keys, tf.pad(keys[:, :-1], [[0, 0], [1, 0]], constant_values=-1))
    group = tf.reshape(tf.cumsum(tf.cast(tf.reshape(is_new, [-1]), tf.int32)), tf.shape(keys))
    totals = tf.math.unsorted_segment_sum(values, group, tf.size(keys) + 1)
    return tf.where(is_new, keys, 0), tf.gather(totals, group)
