"""Chains of elementwise ops as single kernels, for training on TensorFlow.

XLA is slower than oneDNN at matrix products on a CPU, so it compiles only these chains.
Inference never uses it, because TF Serving rejects compiled functions.
"""

from collections.abc import Callable
from typing import Any

from keras import ops, tree

from dcn_keras.layers.common import ON_TENSORFLOW, Tensor

if ON_TENSORFLOW:
    import tensorflow as tf


class Fused:
    """Wraps a function of tensors. Each output has the dtype of the input at the same index."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        if ON_TENSORFLOW:
            self.forward = tf.function(self._forward, jit_compile=True, autograph=False)
            self.backward = tf.function(self._backward, jit_compile=True, autograph=False)

    def __call__(self, *inputs: Tensor, training: bool) -> Any:
        """Calls the compiled kernel in training, and otherwise the plain function."""
        if training and ON_TENSORFLOW:
            return tf.custom_gradient(self._call_with_gradient)(*map(tf.convert_to_tensor, inputs))
        return self.function(*inputs)

    def _forward(self, *inputs: Tensor) -> Any:
        # XLA would round every intermediate of a 16-bit chain, at twice the cost.
        outputs = self.function(*(ops.cast(x, "float32") for x in inputs))
        pairs = zip(inputs, tree.flatten(outputs), strict=False)
        return tree.pack_sequence_as(outputs, [ops.cast(y, x.dtype) for x, y in pairs])

    def _backward(self, upstream: Any, *inputs: Tensor) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = self._forward(*inputs)
        return tape.gradient(outputs, inputs, upstream)

    def _call_with_gradient(self, *inputs: Tensor) -> tuple[Any, Callable[..., Any]]:
        # Without stop_gradient, the tape would make XLA keep every intermediate.
        outputs = self.forward(*map(tf.stop_gradient, inputs))

        def compute_gradients(*upstream: Tensor) -> Any:
            return self.backward(tree.pack_sequence_as(outputs, upstream), *inputs)

        return outputs, compute_gradients
