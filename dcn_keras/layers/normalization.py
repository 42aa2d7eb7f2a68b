"""A residual connection followed by layer normalization."""

import functools
from typing import Any

import keras
from keras import ops

from dcn_keras.layers.common import ON_TENSORFLOW, Shape, Tensor
from dcn_keras.layers.fused import Fused

if ON_TENSORFLOW:
    import tensorflow as tf

BERT_EPSILON = 1e-12


class AddAndNormalize(keras.layers.Layer):
    """Computes LayerNorm(x + update) for two matrices (rows, width).

    Args:
        use_xla: Whether training compiles it. That pays only if few distinct shapes occur.
        epsilon: Added to the variance.
    """

    def __init__(self, use_xla: bool = False, epsilon: float = BERT_EPSILON, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_xla = use_xla
        self.epsilon = epsilon

    def build(self, x_shape: Shape) -> None:
        """Creates the weights."""
        self.gamma, self.beta = (
            self.add_weight(shape=x_shape[-1:], initializer=initializer, autocast=False, name=name)
            for name, initializer in (("gamma", "ones"), ("beta", "zeros"))
        )

    def call(self, x: Tensor, update: Tensor, training: bool = False) -> Tensor:
        """Returns the normalized sum."""
        # bfloat16 implies oneDNN. Without it, that kernel takes five times as long as plain ops.
        if ON_TENSORFLOW and not training and self.compute_dtype == "bfloat16":
            return _normalize_in_one_kernel(x + update, self.gamma, self.beta, self.epsilon)
        return _get_kernel(self.epsilon)(
            x, update, self.gamma, self.beta, training=training and self.use_xla
        )


@functools.cache
def _get_kernel(epsilon: float) -> Fused:
    return Fused(functools.partial(_add_and_normalize, epsilon))


def _add_and_normalize(
    epsilon: float, x: Tensor, update: Tensor, gamma: Tensor, beta: Tensor
) -> Tensor:
    total = ops.cast(x + update, "float32")
    centered = total - ops.mean(total, axis=1, keepdims=True)
    scale = ops.rsqrt(ops.mean(ops.square(centered), axis=1, keepdims=True) + epsilon)
    return ops.cast(centered * scale * gamma + beta, x.dtype)


def _normalize_in_one_kernel(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> Tensor:
    """Treats each row as a batch norm's channel, which TensorFlow maps to oneDNN's layer norm."""
    row_count, width = ops.shape(x)
    normalized = tf.raw_ops.FusedBatchNormV3(
        x=tf.reshape(x, (1, row_count, width, 1)),
        scale=tf.fill([row_count], 1.0),
        offset=tf.fill([row_count], 0.0),
        mean=[],
        variance=[],
        epsilon=epsilon,
        data_format="NCHW",
    ).y
    normalized = tf.reshape(normalized, (row_count, width))
    return normalized * ops.cast(gamma, x.dtype) + ops.cast(beta, x.dtype)
