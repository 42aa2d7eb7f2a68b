"""The graph from text to answers, which Python, the commands and the SavedModel all run."""

import abc
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from dcn_keras.effort import EFFORTS, Effort
from dcn_keras.errors import InputError
from dcn_keras.inference import postprocessor
from dcn_keras.inference.cascade_runner import run_cascade
from dcn_keras.inference.options import NEVER_ABSTAIN, PredictionOptions
from dcn_keras.inference.runner import run_model
from dcn_keras.models.base import QuestionAnsweringModel
from dcn_keras.models.cascade import CascadeNetwork
from dcn_keras.preprocessing.preprocessor import STATUS_OK, Preprocessor
from dcn_keras.text.offsets import TextBuffer
from dcn_keras.text.spans import SpanSearch
from dcn_keras.text.tokenizers import Tokenizer


class SpanPredictions(NamedTuple):
    """The k best spans of each row. After a row's last span, the first three fields are 0.

    Attributes:
        start: The byte offset at which each span starts (rows, k).
        end: The byte offset after it.
        score: Its probability.
        no_answer_score: The probability that the row has no answer (rows,).
        iterations: The maximum decoder iteration count over the row's windows.
        status: `STATUS_OK`, or the reason why the row is refused.
        relevance: Added to the row's log odds when rows are ranked as documents. It is 0 except
            for a checkpoint, whose documents are ranked by raw logits as its windows are.
    """

    start: tf.Tensor
    end: tf.Tensor
    score: tf.Tensor
    no_answer_score: tf.Tensor
    iterations: tf.Tensor
    status: tf.Tensor
    relevance: tf.Tensor


class BasePredictor(abc.ABC):
    """One model or an ensemble. `members` has one `SpanPredictor` for each model."""

    def __init__(self, members: Sequence["SpanPredictor"]) -> None:
        self.members = members
        self._traced_limits: list[Any] = []

    @abc.abstractmethod
    def find_spans(
        self, question: tf.Tensor, context: tf.Tensor, search: SpanSearch, effort: Effort
    ) -> SpanPredictions:
        """Finds at least `search.k` spans for each row. A `max_length` of 0 is the model's."""

    def get_single_member(self) -> "SpanPredictor":
        """Returns the only member, for operations that an ensemble does not support."""
        if len(self.members) > 1:
            raise InputError(
                "An ensemble has no single model to train or inspect. Load a member alone."
            )
        return self.members[0]

    def resolve_threshold(
        self, options: PredictionOptions, default: float = NEVER_ABSTAIN
    ) -> float:
        """Returns the threshold of `options`, or else the mean of the models' stored thresholds.

        A model without one counts as `default`.
        """
        if options.no_answer_threshold is not None:
            return float(options.no_answer_threshold)
        stored = (member.model.no_answer_threshold for member in self.members)
        return statistics.fmean(default if value is None else value for value in stored)

    def predict(
        self, question: tf.Tensor, context: tf.Tensor, options: PredictionOptions
    ) -> postprocessor.Outputs:
        """Runs the graph on two string vectors, eagerly or within another `tf.function`.

        Returns:
            The fields of `SpanPredictions` with offsets in code points, `answer` (rows, k)
            and `best_span_text` (rows,).
        """
        limits = [member.model.limits for member in self.members]
        max_length = min(member_limits.window // 3 for member_limits in limits)
        if (options.max_answer_tokens or 0) > max_length:
            raise InputError(
                f"max_answer_tokens must be at most {max_length}, a third of the model's window; "
                f"received {options.max_answer_tokens}."
            )
        if limits != self._traced_limits:  # They are constants of the graph, and `fit` raises them.
            dtypes = tf.string, tf.string, tf.int32, tf.float32
            signature = [tf.TensorSpec([None], dtype) for dtype in dtypes]
            self._function = tf.function(self._predict, signature, autograph=False)
            self._traced_limits = limits
        counts = tf.constant([options.top_k, options.max_answer_tokens or 0], tf.int32)
        settings = [self.resolve_threshold(options), *EFFORTS[options.effort]]
        return self._function(question, context, counts, tf.constant(settings, tf.float32))

    def _predict(
        self, question: tf.Tensor, context: tf.Tensor, counts: tf.Tensor, settings: tf.Tensor
    ) -> postprocessor.Outputs:
        search = SpanSearch(*tf.unstack(counts, 2))
        threshold, *effort = tf.unstack(settings, 1 + len(Effort._fields))
        message = "question and context must have the same number of rows"
        assertion = tf.debugging.assert_equal(tf.size(question), tf.size(context), message)
        with tf.control_dependencies([assertion]):
            question, context = tf.identity(question), tf.identity(context)
        spans = self.find_spans(question, context, search, Effort(*effort))
        with tf.device("CPU"):  # String ops have no GPU kernels.
            texts, index = tf.unique(tf.where(spans.status == STATUS_OK, context, ""))
            outputs = spans._asdict() | postprocessor.finalize_spans(
                TextBuffer(texts), index[:, None], spans.start, spans.end, spans.score, search.k
            )
            return postprocessor.apply_no_answer_threshold(outputs, threshold)


class SpanPredictor(BasePredictor):
    """One model with its tokenizer."""

    def __init__(self, model: QuestionAnsweringModel, tokenizer: Tokenizer) -> None:
        if tokenizer.characters != ("document_characters" in model.input):
            raise InputError(
                "An encoder with a character_size, and no other, requires "
                "WordTokenizer(words, characters=True)."
            )
        self.model = model
        self.tokenizer = tokenizer
        super().__init__([self])

    @property
    def preprocessor(self) -> Preprocessor:
        """The preprocessor for the model's current limits."""
        return Preprocessor(self.tokenizer, self.model.limits)

    def find_spans(
        self, question: tf.Tensor, context: tf.Tensor, search: SpanSearch, effort: Effort
    ) -> SpanPredictions:
        """Finds at least `search.k` spans for each row. A `max_length` of 0 is the model's."""
        row_count = tf.size(question)
        with tf.device("CPU"):
            rows = self.preprocessor(question, context, search.max_length)
        default_length = self.model.limits.max_answer_tokens
        search = search._replace(
            max_length=tf.where(search.max_length > 0, search.max_length, default_length)
        )
        if isinstance(self.model, CascadeNetwork):
            candidates, row, iterations = run_cascade(self.model, rows, search, effort)
        else:
            candidates, row, iterations = run_model(self.model, rows, search)
        # Spans of adjacent windows can overlap, so `finalize_spans` needs spare ones.
        span_count = search.k if search.allow_overlap else 2 * search.k - 1
        ranking = postprocessor.rank_candidates(candidates, row, row_count, span_count)

        def get_byte_offsets(offsets: tf.Tensor, token_index: tf.Tensor) -> tf.Tensor:
            return tf.gather(tf.pad(offsets, [[1, 0]]), ranking.gather(token_index + 1))

        return SpanPredictions(
            start=get_byte_offsets(rows.contexts.starts, candidates.start),
            end=get_byte_offsets(rows.contexts.ends, candidates.end),
            score=ranking.score,
            no_answer_score=ranking.no_answer_score,
            iterations=tf.math.unsorted_segment_max(iterations, row, row_count),
            status=rows.status,
            relevance=ranking.excess_log_weight
            if self.model.uses_raw_logits
            else tf.zeros([row_count]),
        )
