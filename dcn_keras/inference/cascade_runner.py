"""Runs a cascade over windows, without the work that calling the model would repeat or discard.

Each distinct window and question of a chunk is encoded once, every stage groups its rows by
length, and rows that exit leave the batch. The results equal those of calling the model.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from dcn_keras.effort import Effort
from dcn_keras.inference.microbatches import concatenate_outputs, map_microbatches
from dcn_keras.inference.runner import WindowResults, create_empty_results
from dcn_keras.layers.cascade_decoder import CascadeState
from dcn_keras.layers.common import MASKED_LOGIT, compute_answer_log_odds, count_true, round_up
from dcn_keras.layers.decoder import DecoderState
from dcn_keras.layers.sentinel import get_sentinel_mask
from dcn_keras.layers.token_selection import PADDING, SELECTION_STEP
from dcn_keras.models.cascade import CascadeNetwork
from dcn_keras.preprocessing.preprocessor import WindowedRows
from dcn_keras.text.spans import SpanSearch, find_candidates
from dcn_keras.text.windows import Windows

# A chunk's features are in memory at once. Each row counts as `_ROW_TOKENS`, beside its window.
_CHUNK_TOKENS, _ROW_TOKENS = 48_000, 80
_MICROBATCH_TOKENS = 2048
_MIN_WINDOWS = 4  # So many of a context's windows always pass the selector.


class _Sequences(NamedTuple):
    """Sequences of feature vectors, concatenated along axis 0, and where each one starts."""

    features: tf.Tensor
    offsets: tf.Tensor

    def gather(self, indices: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
        """Returns (len(indices), length, width). The entries after a sequence are arbitrary."""
        tokens = tf.gather(self.offsets, indices)[:, None] + tf.range(length)
        return tf.gather(self.features, tf.minimum(tokens, tf.shape(self.features)[0] - 1))


class _PackedState(NamedTuple):
    """A `CascadeState` without its padding, for rows of different lengths.

    Attributes:
        features: The tokens of all rows, concatenated.
        positions: Their positions.
        lengths: Each row's token count.
        window_index: Each row's index among the chunk's windows.
        span: As in `CascadeState`.
        decoder: As in `CascadeState`.
    """

    features: tf.Tensor
    positions: tf.Tensor
    lengths: tf.Tensor
    window_index: tf.Tensor
    span: tf.Tensor
    decoder: DecoderState


def run_cascade(
    model: CascadeNetwork, rows: WindowedRows, search: SpanSearch, effort: Effort
) -> WindowResults:
    """Returns the results of the windows that pass the selector."""
    return _CascadeRunner(model, rows, effort).run(search)


class _CascadeRunner:
    def __init__(self, model: CascadeNetwork, rows: WindowedRows, effort: Effort) -> None:
        self.model = model
        self.rows = rows
        self.effort = effort
        encoder = model.encoder
        self.empty_features = tf.zeros((0, encoder.transformer.width), encoder.compute_dtype)
        # The screening pass and the main pass share one trace of these.
        ids = tf.TensorSpec([None, None], tf.int32)
        features = tf.TensorSpec([None, None, encoder.transformer.width], encoder.compute_dtype)
        self.encode_document = tf.function(encoder.encode_document, [ids], autograph=False)
        self.encode_question = tf.function(encoder.encode_question, [ids], autograph=False)
        self.run_selector = tf.function(
            lambda *inputs: model.selector(*inputs), [features, features, ids, ids], autograph=False
        )

    def run(self, search: SpanSearch) -> WindowResults:
        windows = self._screen_windows(self.rows.windows)
        return _map_chunks(
            lambda w, _: self._read_chunk(w, search), windows, create_empty_results(search.k)
        )

    def _screen_windows(self, windows: Windows) -> Windows:
        """Keeps, of each long context's windows, those to which the selector gives the best odds.

        The encodings of all of them would not fit in memory, so those that pass are encoded again.
        """
        _, group, counts = tf.unique_with_counts(windows.row)
        quotas = _MIN_WINDOWS + tf.cast(
            tf.cast(counts, tf.float32) * self.effort.window_fraction, tf.int32
        )
        screened = tf.cast(tf.where(tf.gather(counts > quotas, group))[:, 0], tf.int32)

        def score_chunk(chunk: Windows, chunk_indices: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            def score(indices: tf.Tensor, *arguments: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
                log_odds = _compute_owned_log_odds(arguments[3], chunk.gather(indices))
                return log_odds, tf.gather(chunk_indices, indices)

            return self._map_selector(score, chunk, empty)

        empty = tf.zeros([0]), tf.zeros([0], tf.int32)
        log_odds, indices = _map_chunks(score_chunk, windows.gather(screened), empty)
        log_odds = tf.scatter_nd(tf.gather(screened, indices)[:, None], log_odds, tf.shape(group))

        order = tf.argsort(log_odds, direction="DESCENDING", stable=True)
        order = tf.gather(order, tf.argsort(tf.gather(group, order), stable=True))
        group = tf.gather(group, order)
        rank = tf.range(tf.size(group)) - tf.gather(tf.cumsum(counts, exclusive=True), group)
        return windows.gather(tf.sort(tf.boolean_mask(order, rank < tf.gather(quotas, group))))

    def _read_chunk(self, windows: Windows, search: SpanSearch) -> WindowResults:
        cascade, window_count = self.model.cascade, tf.size(windows.row)
        document_length = round_up(tf.reduce_max(windows.length)) + 1
        empty_state = self._create_empty_state()

        def create_state(indices: tf.Tensor, *arguments: tf.Tensor) -> _PackedState:
            state = cascade.create_state(*arguments, effort=self.effort)
            return _pack_state(state, indices, tf.ones_like(indices, tf.bool))

        state = self._map_selector(create_state, windows, empty_state)
        logits = tf.fill((window_count, 2, document_length), MASKED_LOGIT)
        iterations = tf.ones([window_count], tf.int32)
        for stage in range(len(cascade.stages)):
            window_index = state.window_index[:, None]
            state, stage_logits = self._run_stage(stage, state, document_length, empty_state)
            logits = tf.tensor_scatter_nd_update(logits, window_index, stage_logits)
            iterations = tf.tensor_scatter_nd_add(
                iterations, window_index, tf.ones_like(window_index[:, 0])
            )

        def find_spans(indices: tf.Tensor) -> WindowResults:
            batch = windows.gather(indices)
            batch_logits = tf.gather(logits, indices)[..., : round_up(batch.length[0]) + 1]
            candidates = find_candidates(batch_logits, batch, self.rows.contexts, search)
            return WindowResults(candidates, batch.row, tf.gather(iterations, indices))

        return map_microbatches(
            find_spans, round_up(windows.length), create_empty_results(search.k)
        )[0]

    def _map_selector(self, function: Callable[..., Any], windows: Windows, empty: Any) -> Any:
        """Calls `function` with window indices and the tensor arguments of `create_state`."""
        rows, question_lengths = self.rows, self.rows.get_question_lengths(windows)
        # Two rows' windows are the same if they start at the same token.
        documents = self._encode_distinct(
            lambda i: self.encode_document(
                rows.get_document_inputs(windows.gather(i))["document_ids"]
            ),
            windows.offset,
            windows.length,
        )
        questions = self._encode_distinct(
            lambda i: self.encode_question(
                rows.get_question_inputs(windows.gather(i))["question_ids"]
            ),
            windows.row,
            question_lengths,
        )

        def run_microbatch(indices: tf.Tensor) -> Any:
            inputs = rows.get_model_inputs(windows.gather(indices))
            ids = inputs["document_ids"], inputs["question_ids"]
            document = documents.gather(indices, tf.shape(ids[0])[1] + 1)
            question = questions.gather(indices, tf.shape(ids[1])[1] + 1)
            outputs = self.run_selector(document, question, *ids)
            masks = map(get_sentinel_mask, ids)
            return function(
                indices, document, question, outputs["encoding"], outputs["logits"], *masks
            )

        return map_microbatches(run_microbatch, round_up(windows.length), empty)[0]

    def _encode_distinct(
        self, encode: Callable[[tf.Tensor], tf.Tensor], keys: tf.Tensor, lengths: tf.Tensor
    ) -> _Sequences:
        """Calls `encode` with the index of one entry for each distinct key."""
        unique_keys, key_index = tf.unique(keys)
        firsts = tf.math.unsorted_segment_min(
            tf.range(tf.size(keys)), key_index, tf.size(unique_keys)
        )
        lengths = round_up(tf.gather(lengths, firsts))
        features, order = map_microbatches(
            lambda i: tf.reshape(encode(tf.gather(firsts, i)), (-1, self.empty_features.shape[1])),
            lengths,
            self.empty_features,
            _MICROBATCH_TOKENS,
        )
        offsets = tf.cumsum(tf.gather(lengths, order) + 1, exclusive=True)
        offsets = tf.gather(offsets, tf.math.invert_permutation(order))
        return _Sequences(features, tf.gather(offsets, key_index))

    def _run_stage(
        self, stage: int, state: _PackedState, document_length: tf.Tensor, empty_state: _PackedState
    ) -> tuple[_PackedState, tf.Tensor]:
        """Returns the state of the rows that continue, and the logits of all rows of `state`."""
        offsets = tf.cumsum(state.lengths, exclusive=True)
        padded_lengths = round_up(state.lengths, SELECTION_STEP)
        is_last = stage == len(self.model.cascade.stages) - 1

        def run_microbatch(indices: tf.Tensor) -> tuple[_PackedState, tf.Tensor]:
            ranks = tf.range(padded_lengths[indices[0]])
            is_present = ranks < tf.gather(state.lengths, indices)[:, None]
            tokens = tf.where(is_present, tf.gather(offsets, indices)[:, None] + ranks, 0)
            inputs = CascadeState(
                features=tf.gather(state.features, tokens),
                positions=tf.where(is_present, tf.gather(state.positions, tokens), PADDING),
                span=tf.gather(state.span, indices),
                decoder=DecoderState(*(tf.gather(field, indices) for field in state.decoder)),
            )
            output = self.model.cascade.run_stage(stage, inputs, self.effort, document_length)
            if is_last:
                return empty_state, output.logits
            window_index = tf.gather(state.window_index, indices)
            return _pack_state(output.state, window_index, ~output.exits), output.logits

        empty = empty_state, tf.zeros((0, 2, document_length))
        (state, logits), order = map_microbatches(
            run_microbatch, padded_lengths, empty, _MICROBATCH_TOKENS
        )
        return state, tf.gather(logits, tf.math.invert_permutation(order))

    def _create_empty_state(self) -> _PackedState:
        size, indices = self.model.encoder.hidden_size, tf.zeros([0], tf.int32)
        encoding, hidden = (tf.zeros((0, n), self.empty_features.dtype) for n in (2 * size, size))
        decoder = DecoderState(encoding, encoding, hidden, hidden)
        span = tf.zeros((0, 2), tf.int32)
        return _PackedState(self.empty_features, indices, indices, indices, span, decoder)


def _compute_owned_log_odds(logits: tf.Tensor, windows: Windows) -> tf.Tensor:
    """Returns the log odds of an answer that each window, and not its neighbour, can return."""
    start_logits = tf.nn.log_softmax(logits[:, 0, 1:])
    is_owned = windows.get_owned_mask(tf.shape(start_logits)[1])
    log_fraction = tf.reduce_logsumexp(tf.where(is_owned, start_logits, MASKED_LOGIT), axis=1)
    return compute_answer_log_odds(logits) + log_fraction


def _pack_state(state: CascadeState, window_index: tf.Tensor, continues: tf.Tensor) -> _PackedState:
    """Removes the padding, and the rows where `continues` is false."""
    is_present = state.positions != PADDING
    tokens, rows = tf.where(is_present & continues[:, None]), tf.where(continues)[:, 0]
    return _PackedState(
        features=tf.gather_nd(state.features, tokens),
        positions=tf.gather_nd(state.positions, tokens),
        lengths=tf.gather(count_true(is_present)[:, 0], rows),
        window_index=tf.gather(window_index, rows),
        span=tf.gather(state.span, rows),
        decoder=DecoderState(*(tf.gather(field, rows) for field in state.decoder)),
    )


def _map_chunks(function: Callable[[Windows, tf.Tensor], Any], windows: Windows, empty: Any) -> Any:
    """Calls `function` on chunks of `windows` and their indices, with equal windows adjacent."""
    order = tf.argsort(windows.offset, stable=True)
    offsets = tf.gather(windows.offset, order)
    is_new = offsets != tf.concat([[-1], offsets], 0)[:-1]
    costs = tf.where(is_new, tf.gather(windows.length, order), 0) + _ROW_TOKENS
    chunk_sizes = tf.unique_with_counts(tf.cumsum(tf.cast(costs, tf.int64)) // _CHUNK_TOKENS)[2]
    bounds = tf.pad(tf.cumsum(chunk_sizes), [[1, 0]])
    return concatenate_outputs(
        lambda indices: function(windows.gather(indices), indices), order, bounds, empty, 1
    )
