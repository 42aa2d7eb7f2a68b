import keras
import numpy as np
import paper
import pytest
import tensorflow as tf
from small_models import (
    HIDDEN_SIZE,
    LENGTHS,
    MASK,
    SPAN_LABELS,
    assert_close,
    randomize_weights,
    sample_normal,
)

from dcn_keras import layers
from dcn_keras.layers.common import MASKED_LOGIT
from dcn_keras.models.loss import span_loss


@pytest.fixture
def u(rng):
    return tf.constant(sample_normal(rng, 12, 9, 2 * HIDDEN_SIZE))


def compute_loss_and_gradients(layer, u, training=False):
    with tf.GradientTape() as tape:
        tape.watch(u)
        loss = span_loss(SPAN_LABELS, layer(u, MASK, training=training))
    return [loss, *tape.gradient(loss, [u, *layer.trainable_weights])]


@pytest.mark.parametrize("max_iterations", [1, 5])
def test_each_example_stops_independently(rng, u, max_iterations):
    layer = layers.DynamicPointingDecoder(HIDDEN_SIZE, 3, max_iterations)
    output = randomize_weights(layer, rng, u, MASK)(u, MASK)
    iteration_counts = set()
    for row, m in enumerate(LENGTHS):
        expected = paper.run_decoder(u.numpy()[row, :m].T, layer)
        count = len(expected)
        iteration_counts.add(count)
        np.testing.assert_array_equal(output["active"][row], np.arange(max_iterations) < count)
        assert_close(output["scores"][row, :count, :, :m], expected)
        assert_close(output["scores"][row, -1, :, :m], expected[-1])
        assert (output["scores"][row, :, :, m:].numpy() == MASKED_LOGIT).all()
    assert len(iteration_counts) >= min(max_iterations, 3)


def test_skipping_stopped_examples_does_not_change_the_gradient(rng, u, monkeypatch):
    layer = randomize_weights(layers.DynamicPointingDecoder(HIDDEN_SIZE, 3, 5), rng, u, MASK)
    with_skipping = compute_loss_and_gradients(layer, u)
    monkeypatch.setattr("dcn_keras.layers.decoder.ON_TENSORFLOW", False)
    for actual, expected in zip(with_skipping, compute_loss_and_gradients(layer, u), strict=True):
        assert_close(actual, expected)


@pytest.mark.parametrize("scorer", ["hmn", "mlp"])
def test_sampling_every_position_gives_the_exact_gradient(u, scorer):
    def run_with_sampling(position_count):
        keras.utils.set_random_seed(0)
        layer = layers.DynamicPointingDecoder(HIDDEN_SIZE, 3, 4, scorer, dropout=0.3)
        randomize_weights(layer, np.random.default_rng(1), u, MASK)
        for network in (layer.start_network, layer.end_network):
            network.gradient_positions = position_count
        return compute_loss_and_gradients(layer, u, training=True)

    exact = run_with_sampling(0)
    for actual, expected in zip(run_with_sampling(16), exact, strict=True):
        assert_close(actual, expected)
    loss, u_gradient, *_ = run_with_sampling(1)
    assert_close(loss, exact[0])
    assert np.count_nonzero(u_gradient) < np.count_nonzero(exact[1])
