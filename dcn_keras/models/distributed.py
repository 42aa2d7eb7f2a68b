"""Makes Keras 3's `fit` exact on several replicas and workers."""

import math
from typing import Any

from dcn_keras.layers.common import ON_TENSORFLOW, Tensor
from dcn_keras.models.keras_internals import ReplicaBuildModel

if ON_TENSORFLOW:
    import tensorflow as tf


class ReplicatedModel(ReplicaBuildModel):
    """A Model whose `fit` also works under MultiWorkerMirroredStrategy."""

    def get_step_logs(self) -> dict[str, Any]:
        """Returns the metrics. Across workers Keras reduces them along axis 0, so they need one."""
        logs = self.get_metrics_result()
        resolver = self.distribute_strategy.cluster_resolver
        if resolver and resolver.cluster_spec():
            return {name: tf.reshape(value, [1]) for name, value in logs.items()}
        return logs


def sum_over_replicas(values: Any) -> Any:
    """Returns the sum over replicas of a tensor, or of each tensor in a list."""
    return tf.distribute.get_replica_context().all_reduce("SUM", values)


def broadcast_overflow(gradients: list[Tensor]) -> list[Tensor]:
    """Makes every replica's gradients non-finite if any replica's are.

    `LossScaleOptimizer` decides whether to skip a step before it sums the gradients, so it
    would otherwise miss an overflow on another replica.
    """
    is_finite = tf.reduce_all([tf.reduce_all(tf.math.is_finite(g)) for g in gradients])
    overflow_count = sum_over_replicas(tf.cast(~is_finite, tf.float32))
    return [tf.where(overflow_count > 0, math.nan, gradients[0]), *gradients[1:]]


def get_gpu_memory() -> int:
    """Returns the bytes that TensorFlow may allocate on the smallest visible GPU, or 0 for none."""
    if not tf.config.get_visible_devices("GPU"):
        return 0
    # `tf.config` does not report it.
    with tf.init_scope(), tf.compat.v1.Session(graph=tf.Graph()) as session:
        devices = session.list_devices()
    return min((d.memory_limit_bytes for d in devices if d.device_type == "GPU"), default=0)
