import keras
import numpy as np
import tensorflow as tf
from small_models import sample_normal

from dcn_keras.layers.sampled_gradient import get_backend_variable, sample_positions


def test_sampled_weights_are_unbiased_and_sum_to_zero(rng):
    softmax = tf.nn.softmax(2 * sample_normal(rng, 30)).numpy()
    values = np.tile(np.r_[softmax - np.eye(30)[3], 0, 0].astype("float32"), (40_000, 1))
    positions, weights = map(np.array, sample_positions(values, 6))
    np.testing.assert_allclose(np.quantile(np.abs(weights.sum(axis=1)), 0.999), 0, atol=1e-5)
    mean = np.bincount(positions.ravel(), weights.ravel(), 32) / len(values)
    np.testing.assert_allclose(mean, values[0], atol=1.5e-3)
    assert not mean[30:].any()
    # Keeping only the 6 largest values would exceed the tolerance.
    assert np.sort(np.abs(values[0]))[-7] > 0.01


def test_backend_variable_is_not_cast_inside_a_mixed_precision_layer():
    """The contract with Keras's private `Variable._value`."""
    variables = []

    class RecordingDense(keras.layers.Dense):
        def call(self, inputs):
            variables.append(get_backend_variable(self.kernel))
            return super().call(inputs)

    layer = RecordingDense(2, dtype="mixed_float16")
    layer(tf.ones((1, 2)))
    assert isinstance(variables[-1], tf.Variable)
    assert variables[-1] is layer.kernel.value
