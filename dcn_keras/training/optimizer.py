"""The optimizer and its learning rate schedule."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import tensorflow as tf
from keras import ops

from dcn_keras.layers.common import serializable
from dcn_keras.models.distributed import sum_over_replicas
from dcn_keras.models.keras_internals import get_variable_index


@serializable
class Schedule(keras.optimizers.schedules.LearningRateSchedule):
    """A linear warm-up, then a constant value or, given `final_step`, a linear decay to zero."""

    def __init__(self, peak: float, warmup_steps: int, final_step: int | None = None) -> None:
        self.peak = peak
        self.warmup_steps = warmup_steps
        self.final_step = final_step

    def __call__(self, step: tf.Tensor) -> tf.Tensor:
        """Returns the value for the update after `step` earlier ones."""
        step = ops.cast(step, "float32")
        fraction = ops.minimum((step + 1) / max(self.warmup_steps, 1), 1.0)
        if self.final_step is not None:
            remaining = (self.final_step - step) / max(self.final_step - self.warmup_steps, 1)
            fraction = ops.clip(remaining, 0.0, fraction)
        return self.peak * fraction

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        return {"peak": self.peak, "warmup_steps": self.warmup_steps, "final_step": self.final_step}


@serializable
class Adam(keras.optimizers.Optimizer):
    """Adam with one fused kernel for each weight, independent of the number of replicas.

    Args:
        learning_rate: A number or a schedule.
        max_norm: The limit on the norm of the whole batch's gradient. Keras's own
            `global_clipnorm` limits each replica's part, which depends on their number.
        pretrained_scale: Multiplies the learning rate for a pretrained transformer's weights.
        averaging: The momentum of a moving average of the weights, or 0 for none.
        decoder_scale: Multiplies the learning rate for the decoder's weights.
        schedule: Multiplies the learning rate at each step. Unlike a schedule that is passed as
            `learning_rate`, it lets callbacks such as `ReduceLROnPlateau` assign that attribute.
    """

    def __init__(
        self,
        learning_rate: Any = 1e-3,
        max_norm: float = 5.0,
        pretrained_scale: float = 1.0,
        averaging: float = 0.0,
        decoder_scale: float = 1.0,
        schedule: Schedule | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **{"name": "adam", **kwargs})
        self.max_norm = max_norm
        self.pretrained_scale = pretrained_scale
        self.averaging = averaging
        self.decoder_scale = decoder_scale
        self.schedule = schedule

    def build(self, variables: Sequence[keras.Variable]) -> None:
        """Creates the moments, and the average, of each of `variables`."""
        if self.built:
            return
        super().build(variables)
        scales = {"transformer/": self.pretrained_scale, "decoder/": self.decoder_scale}
        self._scales = [next((s for n, s in scales.items() if n in v.path), 1) for v in variables]
        self._means, self._squares = self.add_optimizer_variables(variables, ["mean", "square"])
        self._averages = (
            self.add_optimizer_variables(variables, "average") if self.averaging else []
        )

    def apply(self, grads: Sequence[tf.Tensor], trainable_variables: Any = None) -> None:
        """Clips the gradients by the global norm of their sum over replicas, and applies them."""
        dense = [g if g is None else tf.convert_to_tensor(g) for g in grads]
        total = sum_over_replicas([g for g in dense if g is not None])
        scale = self.max_norm / tf.maximum(tf.linalg.global_norm(total), self.max_norm)
        super().apply([g if g is None else g * scale for g in dense], trainable_variables)

    def update_step(
        self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: tf.Tensor
    ) -> None:
        """Updates one variable and its average."""
        index = get_variable_index(self, variable)
        learning_rate = ops.cast(learning_rate, "float32")
        if self.schedule is not None:
            learning_rate *= self.schedule(self.iterations)
        step = ops.cast(self.iterations + 1, "float32")
        update = tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._means[index].value.handle,
            v=self._squares[index].value.handle,
            beta1_power=0.9**step,
            beta2_power=0.999**step,
            lr=learning_rate * self._scales[index],
            beta1=0.9,
            beta2=0.999,
            epsilon=1e-7,
            grad=gradient,
        )
        if self.averaging:
            # The momentum warms up, so that the average is not biased to the initial weights.
            decay = tf.maximum(1 - self.averaging, 10 / (step + 9))
            average = self._averages[index]
            with tf.control_dependencies([update] if update else []):
                self.assign_add(average, decay * (variable - average))

    def get_slots(self, variable: keras.Variable) -> dict[str, keras.Variable]:
        """Returns the optimizer's variables for one weight, by name."""
        slots = {"mean": self._means, "square": self._squares, "average": self._averages}
        index = get_variable_index(self, variable)
        return {name: variables[index] for name, variables in slots.items() if variables}

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        return super().get_config() | {
            "max_norm": self.max_norm,
            "pretrained_scale": self.pretrained_scale,
            "averaging": self.averaging,
            "decoder_scale": self.decoder_scale,
            "schedule": keras.saving.serialize_keras_object(self.schedule),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        """Creates an optimizer from the result of `get_config`."""
        schedule = keras.saving.deserialize_keras_object(config.get("schedule"), custom_objects)
        return super().from_config(config | {"schedule": schedule}, custom_objects)
