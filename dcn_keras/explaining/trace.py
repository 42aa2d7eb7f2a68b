"""A model's intermediate values for the window that contains an answer, by word."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from dcn_keras.answer import Answer
from dcn_keras.effort import EFFORTS
from dcn_keras.inference.options import PredictionOptions
from dcn_keras.inference.predictor import SpanPredictor
from dcn_keras.layers.common import MASKED_LOGIT
from dcn_keras.models.cascade import CascadeNetwork
from dcn_keras.preprocessing.preprocessor import WindowedRows
from dcn_keras.text.boundaries import adjust_boundaries
from dcn_keras.text.offsets import TextBuffer, encode_texts
from dcn_keras.text.spans import SpanSearch, find_candidates
from dcn_keras.text.tokenizers import Tokens
from dcn_keras.text.windows import Windows


class IterationSpan(NamedTuple):
    """An iteration's best span, with the indices of its first and last word in `Trace.words`."""

    text: str
    first: int
    last: int


class Trace(NamedTuple):
    """Index 0 of `words` and of `question_words` is the sentinel, whose text is empty.

    Attributes:
        question_words: The words of the question.
        words: The words of the window.
        guesses: The best span of each iteration that was taken. A cascade's first iteration is
            its selector, and the others are its stages.
        starts: Each iteration's probability that the answer starts at a word: (iterations, words).
        ends: The same for the end.
        over_document: A^Q, each question word's attention: (question words, words).
        over_question: A^D, each word's attention: (words, question words). A linear head has
            neither and single attention only this one; the others are None.
        is_read: Whether each iteration read any token of a word: (iterations, words).
        token_counts: The number of the window's tokens that each iteration read.
        stage_count: A cascade's number of stages, including those that an early exit skipped.
            None for other models.
    """

    question_words: list[str]
    words: list[str]
    guesses: list[IterationSpan]
    starts: np.ndarray
    ends: np.ndarray
    over_document: np.ndarray | None
    over_question: np.ndarray | None
    is_read: np.ndarray
    token_counts: list[int]
    stage_count: int | None


def trace_answer(
    predictor: SpanPredictor, question: str, answer: Answer, options: PredictionOptions
) -> Trace:
    """Runs the model again on the window that produced `answer` with `options`."""
    model, context, effort = predictor.model, vars(answer)["context"], EFFORTS[options.effort]
    max_length = tf.constant(options.max_answer_tokens or model.limits.max_answer_tokens)
    contexts = encode_texts([context])
    rows = predictor.preprocessor(encode_texts([question]), contexts, max_length)
    tokens, context_bytes = rows.contexts, context.encode()

    def find_best_spans(logits: tf.Tensor, windows: Windows) -> np.ndarray:
        """Returns the byte offsets (N, 2) that each window's logits would give as an answer."""
        best = find_candidates(logits, windows, tokens, SpanSearch(tf.constant(1), max_length))
        offsets = tf.gather(tokens.starts, best.start), tf.gather(tokens.ends, best.end)
        return np.hstack(adjust_boundaries(TextBuffer(contexts), 0 * best.start, *offsets))

    # Boundary adjustment can move a span's start into the range that a neighboring window owns.
    answer_offsets = [len(context[:offset].encode()) for offset in (answer.start, answer.end)]
    windows = _find_nearest_windows(rows, answer_offsets[0])
    inputs = rows.get_model_inputs(windows)
    outputs = model.compute_outputs(inputs, effort)
    best_spans = find_best_spans(outputs["scores"][:, -1], windows)
    index = int((best_spans == answer_offsets).all(axis=1).argmax())
    window, inputs = windows.gather([index]), {k: v[index, None] for k, v in inputs.items()}
    logits = tf.boolean_mask(outputs["scores"][index], outputs["active"][index])

    offset, length = int(window.offset[0]), int(window.length[0])
    words, membership = _group_words(context_bytes, tokens, offset, length)
    question_words, question_membership = _group_words(
        question.encode(), rows.questions, 0, len(rows.questions.ids)
    )
    # Only the last iteration's span must start at a token that the window owns.
    whole_window = window._replace(owned_start=tf.constant([0]), owned_end=window.length)
    iteration_spans = find_best_spans(logits, whole_window.gather([0] * len(logits)))
    spans = []
    for start, end in [*iteration_spans[:-1], best_spans[index]]:
        first, last = np.searchsorted(tokens.starts, [start, end - 1], "right") - offset
        word_indices = membership[np.clip([first, last], 1, length)].argmax(axis=1)
        spans.append(IterationSpan(context_bytes[start:end].decode(), *word_indices.tolist()))
    probabilities = tf.nn.softmax(logits).numpy()[..., : len(membership)] @ membership
    is_token_read = logits.numpy()[:, 0, : len(membership)] > MASKED_LOGIT / 2

    over_document, over_question = model.compute_attention(inputs)
    return Trace(
        question_words=question_words,
        words=words,
        guesses=spans,
        starts=probabilities[:, 0],
        ends=probabilities[:, 1],
        over_document=_pool_attention(over_document, question_membership, membership),
        over_question=_pool_attention(over_question, membership, question_membership),
        is_read=is_token_read @ membership > 0,
        token_counts=is_token_read[:, 1:].sum(axis=1).tolist(),
        stage_count=len(model.cascade.stages) if isinstance(model, CascadeNetwork) else None,
    )


def _find_nearest_windows(rows: WindowedRows, byte_offset: int) -> Windows:
    """Returns the window that owns the word at `byte_offset`, followed by its neighbors."""
    token_index = np.searchsorted(rows.contexts.ends, byte_offset, "right")
    owned_starts = rows.windows.offset + rows.windows.owned_start
    owner = np.searchsorted(owned_starts, token_index, "right") - 1
    indices = [index for index in (owner, owner + 1, owner - 1) if 0 <= index < len(owned_starts)]
    return rows.windows.gather(np.array(indices))


def _group_words(
    text: bytes, tokens: Tokens, offset: int, length: int
) -> tuple[list[str], np.ndarray]:
    """Returns the words of a range of tokens, and a one-hot matrix (positions, words)."""
    bounds = np.stack([tokens.starts, tokens.ends], axis=1)[offset : offset + length]
    bounds, word_index = np.unique(np.vstack([[0, 0], bounds]), axis=0, return_inverse=True)
    words = [text[start:end].decode() for start, end in bounds]
    return words, np.eye(len(bounds))[word_index.ravel()]


def _pool_attention(weights: tf.Tensor, rows: np.ndarray, columns: np.ndarray) -> np.ndarray | None:
    """Averages over the tokens of an attending word, and sums over those of an attended word."""
    if weights is None:
        return None
    weights = tf.cast(weights[0, : len(rows), : len(columns)], tf.float32).numpy()
    return (rows / rows.sum(axis=0)).T @ weights @ columns
