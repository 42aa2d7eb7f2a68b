"""Runs a model over windows."""

from typing import NamedTuple

import tensorflow as tf

from dcn_keras.inference.microbatches import map_microbatches
from dcn_keras.layers.common import count_true, round_up
from dcn_keras.layers.pair_encoder import SPECIAL_TOKEN_COUNT
from dcn_keras.models.base import QuestionAnsweringModel
from dcn_keras.preprocessing.preprocessor import WindowedRows
from dcn_keras.text.spans import Candidates, SpanSearch, find_candidates

# Padding costs a packed micro-batch little, so rows of more different lengths can share one.
_PACKED_LENGTH_STEP = 64
_MAX_PACKED_TOKENS = 2048


class WindowResults(NamedTuple):
    """The candidates of each window that was read, its row and its decoder iteration count."""

    candidates: Candidates
    row: tf.Tensor
    iterations: tf.Tensor


def create_empty_results(k: tf.Tensor) -> WindowResults:
    """Returns the results of no windows."""
    indices, vector = tf.zeros((0, k), tf.int32), tf.zeros([0], tf.int32)
    candidates = Candidates(tf.zeros((0, k)), indices, indices, tf.zeros([0]), tf.zeros([0]))
    return WindowResults(candidates, vector, vector)


def run_model(
    model: QuestionAnsweringModel, rows: WindowedRows, search: SpanSearch
) -> WindowResults:
    """Runs the whole model on every window, in micro-batches."""
    search = search._replace(uses_raw_logits=model.uses_raw_logits)

    def run_microbatch(indices: tf.Tensor) -> WindowResults:
        windows = rows.windows.gather(indices)
        outputs = model(rows.get_model_inputs(windows), training=False)
        candidates = find_candidates(outputs["scores"][:, -1], windows, rows.contexts, search)
        return WindowResults(candidates, windows.row, count_true(outputs["active"])[:, 0])

    lengths = rows.windows.length + rows.get_question_lengths(rows.windows) + SPECIAL_TOKEN_COUNT
    empty_results = create_empty_results(search.k)
    if getattr(model.encoder, "packs_tokens", False):
        lengths = round_up(lengths, _PACKED_LENGTH_STEP)
        return map_microbatches(run_microbatch, lengths, empty_results, _MAX_PACKED_TOKENS)[0]
    return map_microbatches(run_microbatch, round_up(lengths), empty_results)[0]
