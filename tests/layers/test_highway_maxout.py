import numpy as np
import paper
import pytest
import tensorflow as tf
from small_models import HIDDEN_SIZE, assert_close, randomize_weights, sample_normal

from dcn_keras import layers


@pytest.fixture
def inputs(rng):
    return sample_normal(rng, 2, 5, 2 * HIDDEN_SIZE), sample_normal(rng, 2, 5 * HIDDEN_SIZE)


@pytest.mark.parametrize(("scorer", "pool_size"), [("hmn", 1), ("hmn", 4), ("hmn", 16), ("mlp", 4)])
def test_scores_match_the_paper(rng, inputs, scorer, pool_size):
    layer = layers.HighwayMaxoutNetwork(HIDDEN_SIZE, pool_size, scorer)
    randomize_weights(layer, rng, *inputs)
    for scores, u, state in zip(layer(*inputs), *inputs, strict=True):
        parts = np.split(state, [HIDDEN_SIZE, 3 * HIDDEN_SIZE])
        assert_close(scores, [paper.compute_hmn_score(u_t, *parts, layer) for u_t in u])


@pytest.mark.parametrize("dtype", ["mixed_bfloat16", "mixed_float16"])
def test_sampled_gradient_reaches_every_weight_in_16_bits(rng, inputs, dtype):
    layer = layers.HighwayMaxoutNetwork(HIDDEN_SIZE, 3, dtype=dtype)
    randomize_weights(layer, rng, *inputs)

    def compute_gradients(position_count):
        layer.gradient_positions = position_count
        with tf.GradientTape() as tape:
            scores = layer(*inputs, training=True)
        return tape.gradient(scores, layer.trainable_weights, unconnected_gradients="zero")

    sampled = tf.function(compute_gradients)(5)
    for actual, expected in zip(sampled, compute_gradients(0), strict=True):
        assert np.linalg.norm(actual - expected) < 0.05 * np.linalg.norm(expected)
