import numpy as np
import paper
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from small_models import assert_close, sample_normal

from dcn_keras.layers import token_selection
from dcn_keras.layers.common import MASKED_LOGIT
from dcn_keras.layers.token_selection import PADDING, QUESTION, TokenBudget


def sample_positions(rng, row_count=6, length=60):
    """Returns rows of a sentinel, a question, some of a document's words and padding, shuffled."""
    positions = np.full((row_count, length), PADDING, "int32")
    for row in positions:
        words = 1 + rng.choice(90, rng.integers(1, 50), replace=False)
        tokens = np.r_[0, [QUESTION] * rng.integers(1, 10), words]
        row[: len(tokens)] = tokens
    return rng.permuted(positions, axis=1)


def test_relevance_is_the_smoothed_probability_of_the_words(rng):
    positions, logits = sample_positions(rng), 3 * sample_normal(rng, 6, 2, 60)
    relevance = token_selection.compute_relevance(tf.constant(logits), tf.constant(positions))
    for row, is_word in enumerate(positions > 0):
        words, scaled = (
            positions[row, is_word],
            logits[row][:, is_word] / token_selection.TEMPERATURE,
        )
        probabilities = paper.apply_column_softmax(scaled.T).mean(axis=1)
        expected = [
            probabilities @ np.exp(-abs(words - word) / token_selection.SMOOTHING_RADIUS)
            for word in words
        ]
        assert_close(relevance[row][is_word], expected)


@given(st.integers(0, 1000), st.floats(0.1, 0.99), st.integers(1, 20), st.integers(20, 40))
def test_selection_is_the_smallest_that_meets_the_budget(seed, coverage, min_tokens, max_tokens):
    rng = np.random.default_rng(seed)
    positions, relevance = sample_positions(rng), rng.random((6, 60), "float32") ** 4
    budget = TokenBudget(coverage, min_tokens, max_tokens, None)
    selection = token_selection.select_tokens(
        tf.constant(relevance), tf.constant(positions), budget
    )
    for row, (indices, selected) in enumerate(zip(*map(np.array, selection), strict=True)):
        word_indices = sorted(np.flatnonzero(positions[row] > 0), key=lambda i: -relevance[row, i])
        totals = relevance[row, word_indices].cumsum()
        word_count = np.clip(1 + np.argmax(totals >= coverage * totals[-1]), min_tokens, max_tokens)
        prefix = [0] + [QUESTION] * np.count_nonzero(positions[row] == QUESTION)
        word_count += -(len(prefix) + word_count) % token_selection.SELECTION_STEP
        expected = [*prefix, *positions[row, word_indices[:word_count]]]
        assert selected.tolist() == expected + [PADDING] * (len(selected) - len(expected))
        assert positions[row, indices[: len(expected)]].tolist() == expected


def test_scattered_logits_are_in_document_order_with_dropped_tokens_masked(rng):
    positions, logits = sample_positions(rng), sample_normal(rng, 6, 2, 60)
    expected = np.full((6, 2, 95), MASKED_LOGIT, "float32")
    for row, index in np.argwhere(positions >= 0):
        expected[row, :, positions[row, index]] = logits[row, :, index]
    actual = token_selection.scatter_logits(tf.constant(logits), tf.constant(positions), 95)
    np.testing.assert_array_equal(actual, expected)
