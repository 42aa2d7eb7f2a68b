"""Training and test steps that use bounded memory and weigh every example equally."""

from typing import Any

import keras
from keras import ops

from dcn_keras.layers.common import MASKED_LOGIT, ON_TENSORFLOW, Tensor, round_up
from dcn_keras.models.distributed import (
    ReplicatedModel,
    broadcast_overflow,
    get_gpu_memory,
    sum_over_replicas,
)
from dcn_keras.models.loss import span_loss

if ON_TENSORFLOW:
    import tensorflow as tf

# `max_microbatch_tokens` keeps a micro-batch's activations near 1 GB. A GPU's micro-batch has that
# many tokens for each 2 GB of its memory, which leaves half for the weights and the optimizer.
_GPU_BYTES_PER_MICROBATCH = 2e9


class SpanModel(ReplicatedModel):
    """A model that trains on `compute_example_losses`, unless compiled with another mean loss.

    A batch of long contexts is split into micro-batches, whose gradients are accumulated. The
    mean is over all replicas' examples, even if they are split unevenly or a replica has none.
    """

    max_microbatch_tokens: int

    def compute_example_losses(
        self, inputs: Any, labels: dict[str, Tensor], outputs: Any
    ) -> Tensor:
        """Returns each example's default loss (B,). A model with other outputs overrides this."""
        return span_loss(labels, outputs)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        """Returns the mean loss of this replica's examples."""
        if self.loss is not None:
            loss = super().compute_loss(x, y, y_pred, sample_weight, training)
            # Keras has divided it by the number of replicas, assuming an even split.
            return loss * (self.distribute_strategy.num_replicas_in_sync if ON_TENSORFLOW else 1)
        losses = self.compute_example_losses(x, y, y_pred)
        return ops.mean(
            losses * (1 if sample_weight is None else ops.cast(sample_weight, "float32"))
        )

    def train_step(self, *args: Any) -> Any:
        """Applies one batch's gradients and returns the logs."""
        return self._run_step(args[0], True) if ON_TENSORFLOW else super().train_step(*args)

    def test_step(self, *args: Any) -> Any:
        """Updates the metrics with one batch and returns the logs."""
        return self._run_step(args[0], False) if ON_TENSORFLOW else super().test_step(*args)

    def _run_step(self, data: Any, training: bool) -> Any:
        x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
        row_count, length = tf.unstack(tf.shape(x["document_ids"]))
        weights = tf.ones([row_count]) if weights is None else weights
        global_row_count = sum_over_replicas(tf.cast(row_count, tf.float32))
        size = self._get_microbatch_size(length)
        variables = self.trainable_weights if training else []

        def run_microbatch(start: Tensor, total: Tensor, sums: list[Tensor]) -> tuple[Any, ...]:
            rows = slice(start, start + size)
            inputs, labels, weight = keras.tree.map_structure(lambda t: t[rows], (x, y, weights))
            if not self.has_compiled_objective:  # Its labels may depend on the padded length.
                inputs, labels = _repad_microbatch(inputs, labels)
            with tf.GradientTape(watch_accessed_variables=training) as tape:
                outputs = self(inputs, training=training)
                loss = self.compute_loss(inputs, labels, outputs, weight, training)
                loss *= tf.cast(tf.size(weight), tf.float32)
                target = self.optimizer.scale_loss(loss / global_row_count) if training else loss
            self.compute_metrics(inputs, labels, outputs, weight)
            gradients = tape.gradient(target, variables) if variables else []
            sums = [s if g is None else s + g for s, g in zip(sums, gradients, strict=True)]
            return start + size, total + loss, sums

        initial_state = 0, 0.0, [tf.zeros(variable.shape) for variable in variables]
        _, total_loss, gradients = tf.while_loop(
            lambda start, *_: start < row_count,
            run_microbatch,
            initial_state,
            parallel_iterations=1,
        )
        if variables:
            if isinstance(self.optimizer, keras.optimizers.LossScaleOptimizer):
                gradients = broadcast_overflow(gradients)
            self.optimizer.apply(gradients, variables)
        mean_loss = sum_over_replicas(total_loss) / global_row_count
        self.metrics[0].update_state(mean_loss, sample_weight=row_count)
        return self.get_step_logs()

    def _get_microbatch_size(self, length: Tensor) -> Tensor:
        """Returns a power of two, so that micro-batches of similar length have one shape."""
        multiplier = max(int(get_gpu_memory() / _GPU_BYTES_PER_MICROBATCH), 1)
        max_size = self.max_microbatch_tokens * multiplier // _round_length(tf.maximum(length, 1))
        max_size = tf.cast(tf.maximum(max_size, 1), tf.float32)
        return tf.cast(2 ** tf.floor(ops.log2(max_size + 0.5)), tf.int32)


def _repad_microbatch(inputs: dict[str, Tensor], labels: dict[str, Tensor]) -> tuple[Any, Any]:
    """Pads to the longest row of the micro-batch, not of its batch."""

    def resize(tensor: Tensor, length: Tensor, axis: int, padding_value: float = 0) -> Tensor:
        padding = [[0, length if index == axis else 0] for index in range(len(tensor.shape))]
        padded = tf.pad(tensor, padding, constant_values=padding_value)
        return padded[(slice(None),) * axis + (slice(length),)]

    lengths = {
        side: _round_length(
            tf.reduce_max(tf.math.count_nonzero(inputs[f"{side}_ids"], axis=1, dtype=tf.int32))
        )
        for side in ("document", "question")
    }
    if "teacher" in labels:
        teacher = resize(labels["teacher"], lengths["document"] + 1, 2, MASKED_LOGIT)
        labels = labels | {"teacher": teacher}
    return {
        name: resize(x, lengths[name.partition("_")[0]], 1) for name, x in inputs.items()
    }, labels


def _round_length(length: Tensor) -> Tensor:
    """Rounds more coarsely than inference, because training caches more kernels for each shape."""
    return round_up(length, tf.where(length > 256, 64, tf.where(length > 128, 32, 16)))
