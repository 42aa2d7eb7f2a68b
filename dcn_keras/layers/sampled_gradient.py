"""An unbiased gradient estimate that backpropagates through a few positions. TensorFlow only.

A softmax concentrates its gradient on the label and a few high scores. Backpropagating
through the other positions would be most of a scorer's arithmetic.
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras

from dcn_keras.layers.common import ON_TENSORFLOW, Tensor

if ON_TENSORFLOW:
    import tensorflow as tf


def attach_sampled_gradient(
    scores: Tensor,
    score_positions: Callable[[Tensor], Tensor],
    sources: Sequence[Tensor],
    count: int,
) -> Tensor:
    """Returns `scores` (B, t), whose gradient now comes from `count` positions of each row.

    Args:
        scores: Float32 scores of all positions.
        score_positions: Recomputes the scores at the given positions (B, count).
        sources: The tensors and variables that `score_positions` reads.
        count: The number of positions to sample.
    """

    def compute_gradients(upstream: Tensor) -> list[Tensor]:
        positions, weights = sample_positions(upstream, count)
        with tf.GradientTape() as tape:
            tape.watch(sources)
            sampled = score_positions(positions)
        return tape.gradient(sampled, sources, weights)

    def attach_gradient(*_: Tensor) -> tuple[Tensor, Any]:
        return tf.stop_gradient(scores), compute_gradients

    return tf.custom_gradient(attach_gradient)(*sources)


def get_backend_variable(weight: keras.Variable) -> Tensor:
    """Returns the `tf.Variable` of `weight`, for `sources`.

    Inside a mixed-precision layer the public `weight.value` is a cast copy, on which
    `score_positions` does not depend. Keras has no public accessor; a contract test covers this.
    """
    return weight._value


def sample_positions(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Returns positions (B, count) in `values` (B, t), and weights whose expectation is `values`.

    Values above a threshold in magnitude are kept exactly. The others are drawn by systematic
    sampling, so the weights of a cross-entropy's gradient still sum to zero. With independent
    draws they would not, and that noise increases all of a row's activations together, until
    their differences are below 16-bit precision.
    """
    magnitudes, ranks = tf.abs(values), tf.range(count, dtype=tf.float32)
    descending = tf.sort(tf.pad(magnitudes, [[0, 0], [0, count]]), direction="DESCENDING")
    tail_sums = tf.cumsum(descending, axis=1, reverse=True)[:, :count]
    threshold = tf.maximum(tf.reduce_min(tail_sums / (count - ranks), axis=1, keepdims=True), 1e-30)
    probabilities = tf.minimum(magnitudes / threshold, 1)

    # The seed depends only on the values, so a resumed run draws the same positions.
    seed = tf.bitcast(tf.stack([tf.norm(magnitudes), tf.reduce_max(magnitudes)]), tf.int32)
    sample_points = tf.random.stateless_uniform(tf.shape(threshold), seed) + ranks
    positions = tf.searchsorted(tf.cumsum(probabilities, axis=1), sample_points, side="right")
    # A row with fewer values than `count` has sample points past its end.
    sampled_values = tf.gather(tf.pad(values, [[0, 0], [0, 1]]), positions, batch_dims=1)
    weights = tf.sign(sampled_values) * tf.maximum(tf.abs(sampled_values), threshold)
    return tf.minimum(positions, tf.shape(values)[1] - 1), weights
