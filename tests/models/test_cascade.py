import keras
import numpy as np
import pytest
import tensorflow as tf
from small_models import (
    MASK,
    PIECES,
    SPAN_LABELS,
    TEST_EFFORTS,
    TRANSFORMER_SIZES,
    assert_close,
    create_cascade,
    sample_inputs,
    sample_normal,
)

from dcn_keras.layers.common import MASKED_LOGIT
from dcn_keras.layers.token_selection import SELECTION_STEP

LENGTHS_BY_ROW = np.array([90, 3, 41, 64, 17, 75, 30, 55])


@pytest.fixture
def inputs(rng):
    ids = rng.integers(4, len(PIECES), (8, 102), dtype="int32")
    return {
        "document_ids": ids[:, :90] * (np.arange(90) < LENGTHS_BY_ROW[:, None]),
        "question_ids": ids[:, 90:] * (np.arange(12) < rng.integers(1, 13, (8, 1))),
    }


def compute_outputs(model, inputs, effort):
    outputs = model.compute_outputs(tf.nest.map_structure(tf.constant, inputs), effort)
    return outputs["scores"].numpy(), outputs["active"].numpy()


def test_outputs_do_not_depend_on_padding_or_other_rows(cascade, inputs):
    padded = {name: np.pad(ids, [(0, 0), (0, 5)]) for name, ids in inputs.items()}
    scores, active = compute_outputs(cascade.model, padded, TEST_EFFORTS["low"])
    for row, length in enumerate(LENGTHS_BY_ROW[:4]):
        single = {name: ids[row][ids[row] > 0][None] for name, ids in inputs.items()}
        expected_scores, expected_active = compute_outputs(
            cascade.model, single, TEST_EFFORTS["low"]
        )
        assert_close(scores[row, ..., : length + 1], expected_scores[0])
        np.testing.assert_array_equal(active[row], expected_active[0])


def test_each_stage_reads_the_sentinel_and_a_subset_of_the_previous_tokens(cascade, inputs):
    effort = TEST_EFFORTS["low"]._replace(exit_probability=1.0)
    scores, active = compute_outputs(cascade.model, inputs, effort)
    is_read = scores[:, :, 0] > MASKED_LOGIT
    token_counts = is_read[..., 1:].sum(axis=2)
    assert active.all()
    assert is_read[..., 0].all()
    assert (is_read[:, 1:] <= is_read[:, :-1]).all()
    np.testing.assert_array_equal(token_counts[:, 0], LENGTHS_BY_ROW)
    assert (token_counts[:, -1] >= np.minimum(LENGTHS_BY_ROW, effort.min_tokens)).all()
    assert token_counts[0, 0] > token_counts[0, 1] > token_counts[0, -1]


def test_max_token_fraction_bounds_each_stage(cascade, inputs):
    effort = TEST_EFFORTS["high"]._replace(max_token_fraction=0.25)
    scores, _ = compute_outputs(cascade.model, inputs, effort)
    excess_counts = (scores[0, 1:, 0, 1:] > MASKED_LOGIT).sum(axis=1) - [40, 28, 20, 20]
    assert ((excess_counts >= 0) & (excess_counts < SELECTION_STEP)).all()


def test_training_without_padding_gives_the_gradients_of_the_padded_stage(cascade, rng):
    stage = cascade.model.cascade.stages[0]
    features = tf.constant(sample_normal(rng, *MASK.shape, TRANSFORMER_SIZES["width"]))

    def compute_gradients(training):
        with tf.GradientTape() as tape:
            tape.watch(features)
            loss = tf.reduce_sum(tf.sin(stage(features, MASK, training=training)[1][MASK]))
        return map(tf.convert_to_tensor, tape.gradient(loss, [features, *stage.trainable_weights]))

    for actual, expected in zip(compute_gradients(True), compute_gradients(False), strict=True):
        assert_close(actual, expected)


@pytest.mark.parametrize(("exit_probability", "min_log_odds"), [(0, -100), (0.3, -100), (1, 4)])
def test_row_exits_at_a_probable_unmoved_span_or_at_low_odds(
    cascade, inputs, exit_probability, min_log_odds
):
    effort = TEST_EFFORTS["medium"]._replace(exit_probability=1.0)
    all_scores, _ = compute_outputs(cascade.model, inputs, effort)
    words = all_scores[..., 1:].astype(float)
    totals = np.logaddexp.reduce(words, axis=3)
    probability = np.exp((words.max(axis=3) - totals).sum(axis=2))
    log_odds = (totals - all_scores[..., 0]).mean(axis=2)
    probability /= 1 + np.exp(-log_odds)
    is_unmoved = (np.diff(words.argmax(axis=3), axis=1) == 0).all(axis=2)
    exits = is_unmoved & (probability[:, 1:] > exit_probability) | (log_odds[:, 1:] < min_log_odds)
    last_stages = np.where(exits.any(axis=1), exits.argmax(axis=1) + 1, 4)
    assert len(set(last_stages)) > 1

    effort = effort._replace(exit_probability=exit_probability, min_log_odds=min_log_odds)
    scores, active = compute_outputs(cascade.model, inputs, effort)
    np.testing.assert_array_equal(active, np.arange(5) <= last_stages[:, None])
    assert_close(scores[:, -1], all_scores[np.arange(8), last_stages])


def test_plain_fit_updates_every_trainable_weight_in_mixed_precision(rng):
    model = create_cascade("mixed_bfloat16", dropout=0.1, max_iterations=2)
    initial = {weight.path: np.array(weight) for weight in model.weights}
    model.compile(keras.optimizers.SGD(0.1))
    history = model.fit(sample_inputs(rng), SPAN_LABELS, verbose=0)
    assert np.isfinite(history.history["loss"]).all()
    assert all(np.isfinite(weight).all() for weight in model.get_weights())
    unchanged = {w.path for w in model.weights if np.array_equal(w, initial[w.path])}
    assert unchanged == {"encoder/transformer/words"}


@pytest.mark.parametrize("stage_count", [0, 6])
def test_stage_count_outside_the_block_count_raises_value_error(stage_count):
    with pytest.raises(ValueError, match=f"from 1 to 5, .* received {stage_count}"):
        create_cascade(max_iterations=stage_count)
