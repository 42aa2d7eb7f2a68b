from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf
from small_models import HIDDEN_SIZE, assert_close, randomize_weights, sample_normal

from dcn_keras.layers import cudnn
from dcn_keras.layers.lstm import LSTM


@pytest.mark.parametrize("length", [1, 7])
def test_outputs_and_gradients_match_keras(rng, length):
    x = tf.constant(sample_normal(rng, 3, length, 4))
    upstream = sample_normal(rng, 3, length, HIDDEN_SIZE)
    lstm = randomize_weights(LSTM(HIDDEN_SIZE), rng, x)
    reference = keras.layers.LSTM(HIDDEN_SIZE, return_sequences=True)
    reference(x)
    weights = [lstm.input_product.kernel, lstm.recurrent_kernel, lstm.input_product.bias]
    reference.set_weights(list(map(np.array, weights)))
    results = []
    for layer, variables in ((lstm, weights), (reference, reference.weights)):
        with tf.GradientTape() as tape:
            tape.watch(x)
            output = layer(x, training=True) * upstream
        results.append([output, *tape.gradient(output, [x, *variables])])
    for actual, expected in zip(*results, strict=True):
        assert_close(actual, expected)


@pytest.mark.parametrize("dtype", ["float32", "mixed_bfloat16"])
def test_training_on_a_gpu_calls_cudnn_as_keras_does(rng, monkeypatch, dtype):
    """The op has no CPU kernel, so this compares its arguments with those from Keras's LSTM."""
    x = tf.constant(sample_normal(rng, 3, 7, 4))
    lstm = randomize_weights(LSTM(HIDDEN_SIZE, dtype=dtype), rng, x)
    reference = keras.layers.LSTM(HIDDEN_SIZE, return_sequences=True, use_cudnn=True, dtype=dtype)
    reference.build(x.shape)
    weights = [lstm.input_product.kernel, lstm.recurrent_kernel, lstm.input_product.bias]
    reference.set_weights(list(map(np.array, weights)))
    hidden = tf.ones((3, 7, HIDDEN_SIZE), lstm.compute_dtype)
    op = mock.Mock(return_value=(hidden, hidden[:, :1], hidden[:, :1], None, None))
    monkeypatch.setattr(tf.raw_ops, "CudnnRNNV3", op)
    monkeypatch.setattr(cudnn, "is_cudnn_available", lambda: True)
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda _: ["GPU"])

    lstm(x)
    op.assert_not_called()
    with tf.GradientTape() as tape:
        assert lstm(x, training=True) is hidden
    gradients = tape.gradient(op.call_args.kwargs["params"], weights)
    assert all(np.all(gradient == 1) for gradient in gradients)
    reference(x, training=True)
    actual, expected = (call.kwargs for call in op.call_args_list)
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_array_equal(actual[name], value, name, strict=True)
