"""A forward LSTM that computes only the recurrent terms inside its loop over positions."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from dcn_keras.layers import cudnn
from dcn_keras.layers.common import ON_TENSORFLOW, Dense, Shape, Tensor
from dcn_keras.layers.fused import Fused

if ON_TENSORFLOW:
    import tensorflow as tf


class LSTM(keras.layers.Layer):
    """Maps (B, t, d) to (B, t, units), with the weights and results of Keras's LSTM.

    It takes no mask: padding comes last, where it cannot affect any word. Training on a GPU uses
    cuDNN. Inference never does, so that an export runs on any server. Without cuDNN, the cell
    state stays in float32 under mixed precision.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.input_product = Dense(
            4 * units, bias_initializer=_initialize_bias, dtype=self.dtype_policy, name="input"
        )

    def build(self, input_shape: Shape) -> None:
        """Creates the weights."""
        self.input_product.build(input_shape)
        self.recurrent_kernel = self.add_weight(
            shape=(self.units, 4 * self.units), initializer="orthogonal", name="recurrent_kernel"
        )

    def call(self, sequences: Tensor, training: bool = False) -> Tensor:
        """Returns the hidden state at each position."""
        if training and cudnn.is_cudnn_available():
            weights = self.input_product.kernel, self.recurrent_kernel, self.input_product.bias
            return cudnn.run_cudnn_lstm(sequences, *(ops.cast(w, sequences.dtype) for w in weights))
        products = self.input_product(ops.swapaxes(sequences, 0, 1))  # (t, B, 4 units)
        kernel = ops.copy(self.recurrent_kernel)  # Read once, not in every step.
        if not ON_TENSORFLOW:
            hidden = _run_scan(products, kernel)
        elif training:
            hidden = tf.custom_gradient(_run_loop_with_gradient)(products, kernel)
        else:
            hidden = _run_loop(products, kernel, _apply_cell.function)[0].stack()
        return ops.swapaxes(hidden, 0, 1)


@Fused
def _apply_cell(product: Tensor, cell: Tensor, recurrent_product: Tensor) -> tuple[Tensor, Tensor]:
    gates = ops.cast(product + recurrent_product, "float32")
    input_gate, forget_gate, candidate, output_gate = ops.split(gates, 4, axis=1)
    cell = ops.sigmoid(forget_gate) * cell + ops.sigmoid(input_gate) * ops.tanh(candidate)
    return ops.cast(ops.sigmoid(output_gate) * ops.tanh(cell), product.dtype), cell


def _create_initial_state(products: Tensor, kernel: Tensor) -> tuple[Tensor, Tensor]:
    shape = ops.shape(products)[1], kernel.shape[0]
    return ops.zeros(shape, products.dtype), ops.zeros(shape, "float32")


def _run_scan(products: Tensor, kernel: Tensor) -> Tensor:
    def run_step(state: tuple[Tensor, Tensor], product: Tensor) -> tuple[Any, Tensor]:
        state = _apply_cell.function(product, state[1], ops.matmul(state[0], kernel))
        return state, state[0]

    return ops.scan(run_step, _create_initial_state(products, kernel), products)[1]


def _run_loop(products: Tensor, kernel: Tensor, apply_cell: Callable[..., Any]) -> list[Any]:
    """Returns arrays of each step's hidden state, input cell state and recurrent product.

    Unlike a scan, this copies neither its inputs nor what only the gradient reads.
    """
    length = tf.shape(products)[0]

    def run_step(t: Tensor, hidden: Tensor, cell: Tensor, arrays: list[Any]) -> tuple[Any, ...]:
        step_inputs = cell, tf.matmul(hidden, kernel)
        hidden, cell = apply_cell(products[t], *step_inputs)
        values = zip(arrays, (hidden, *step_inputs), strict=True)
        return t + 1, hidden, cell, [array.write(t, value) for array, value in values]

    dtypes = products.dtype, tf.float32, products.dtype
    arrays = [tf.TensorArray(dtype, length, clear_after_read=False) for dtype in dtypes]
    loop_variables = 0, *_create_initial_state(products, kernel), arrays
    *_, arrays = tf.while_loop(
        lambda t, *_: t < length, run_step, loop_variables, parallel_iterations=1
    )
    return arrays


def _run_loop_with_gradient(products: Tensor, kernel: Tensor) -> tuple[Tensor, Any]:
    """Runs the loop, with a backward pass that computes the kernel's gradient in one product.

    Automatic differentiation would store every intermediate and sum one small product per step.
    """
    products, kernel = tf.stop_gradient(products), tf.stop_gradient(kernel)
    states, cells, recurrent_products = _run_loop(products, kernel, _apply_cell.forward)
    hidden = states.stack()

    def compute_gradients(upstream: Tensor) -> tuple[Tensor, Tensor]:
        transposed, length = tf.transpose(kernel), tf.shape(products)[0]

        def run_step(t: Tensor, d_hidden: Tensor, d_cell: Tensor, array: Any) -> tuple[Any, ...]:
            inputs = products[t], cells.read(t), recurrent_products.read(t)
            d_gates, d_cell, _ = _apply_cell.backward((upstream[t] + d_hidden, d_cell), *inputs)
            return t - 1, tf.matmul(d_gates, transposed), d_cell, array.write(t, d_gates)

        array = tf.TensorArray(products.dtype, length)
        loop_variables = length - 1, *_create_initial_state(products, kernel), array
        *_, array = tf.while_loop(
            lambda t, *_: t >= 0, run_step, loop_variables, parallel_iterations=1
        )
        d_gates = array.stack()
        previous_hidden = tf.reshape(hidden[:-1], (-1, kernel.shape[0]))
        d_later_gates = tf.reshape(d_gates[1:], (-1, kernel.shape[1]))
        return d_gates, tf.matmul(previous_hidden, d_later_gates, transpose_a=True)

    return hidden, compute_gradients


def _initialize_bias(shape: tuple[int], dtype: str | None = None) -> Tensor:
    """Returns ones for the forget gate and zeros for the others."""
    return ops.repeat(ops.array([0, 1, 0, 0], dtype), shape[0] // 4)
