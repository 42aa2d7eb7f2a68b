import itertools

import keras
import numpy as np
import paper
import tensorflow as tf
from small_models import (
    SPAN_LABELS,
    assert_close,
    create_lstm_encoder,
    randomize_weights,
    sample_inputs,
    sample_normal,
)

from dcn_keras import DynamicCoattentionNetwork
from dcn_keras.models.policy_gradient import compute_overlap_f1, compute_policy_loss, sample_spans


def test_overlap_f1_matches_a_bag_of_words(rng):
    ids = rng.integers(1, 5, (40, 8), "int32")
    labels = np.sort(rng.integers(0, 9, (40, 2), "int32"))
    spans = rng.integers(0, 9, (40, 6, 2), "int32")
    expected = [
        [paper.compute_overlap_f1(row_ids, label, span) for span in row_spans]
        for row_ids, label, row_spans in zip(ids, labels, spans, strict=True)
    ]
    assert len(np.unique(expected)) > 10
    assert_close(compute_overlap_f1(ids, labels, spans), expected)


def test_mean_gradient_is_that_of_the_expected_f1(rng):
    ids, label, sample_count = np.int32([2, 3, 2, 4]), np.int32([2, 3]), 40_000
    logits = tf.constant(sample_normal(rng, 2, 2, 5))  # The second iteration is not taken.
    spans = itertools.product(range(5), repeat=2)
    rewards = np.float32([paper.compute_overlap_f1(ids, label, span) for span in spans])

    def repeat_rows(values):
        return tf.repeat([values], sample_count, axis=0)

    with tf.GradientTape(persistent=True) as tape:
        tape.watch(logits)
        start, end = tf.unstack(tf.nn.softmax(logits[0]))
        expected_loss = -tf.einsum("s,e,se->", start, end, tf.reshape(rewards, (5, 5)))
        outputs = {"scores": repeat_rows(logits), "active": repeat_rows([True, False])}
        samples = sample_spans(outputs["scores"], keras.random.SeedGenerator(0))
        losses = compute_policy_loss(repeat_rows(ids), repeat_rows(label), outputs, samples)
        loss = tf.reduce_mean(losses)
    assert not np.any(losses)
    expected = tape.gradient(expected_loss, logits)
    assert np.abs(expected).max() > 0.04
    np.testing.assert_allclose(tape.gradient(loss, logits), expected, atol=4e-3)


def test_sampling_the_greedy_span_gives_no_gradient(rng):
    ids, label = np.int32([[2, 3, 4, 5]]), np.int32([[2, 3]])
    scores = tf.constant([[[[0.0, 0, 1, 0, 0], [0, 0, 0, 0, 1]]]])
    with tf.GradientTape() as tape:
        tape.watch(scores)
        outputs = {"scores": scores, "active": tf.constant([[True]])}
        loss = compute_policy_loss(ids, label, outputs, tf.constant([[[2, 4]]]))
    assert not np.any(tape.gradient(loss, scores))


def test_policy_weight_changes_the_step_but_not_the_logged_loss(rng):
    def train(policy_weight):
        model = DynamicCoattentionNetwork(create_lstm_encoder(), 2, 1, policy_weight=policy_weight)
        model.compile(keras.optimizers.SGD(0.1))
        randomize_weights(model, np.random.default_rng(1), inputs)
        return model.train_on_batch(inputs, SPAN_LABELS), model.get_weights()[-2]

    inputs = sample_inputs(rng)
    (plain_loss, plain_kernel), (mixed_loss, mixed_kernel) = train(0), train(5)
    assert_close(mixed_loss, plain_loss)
    assert np.abs(mixed_kernel - plain_kernel).max() > 1e-3
