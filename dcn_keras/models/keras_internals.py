"""Every use of a private Keras API in training. Contract tests cover each one."""

from typing import Any

import keras


def get_variable_index(optimizer: keras.optimizers.Optimizer, variable: Any) -> int:
    """Returns the index in `optimizer.build`'s argument of a variable or its replica."""
    return optimizer._get_variable_index(variable)


class ReplicaBuildModel(keras.Model):
    """Builds the compiled state on the first replica's batch.

    Keras builds it on the mean of all replicas' batches, which is undefined if their shapes differ.
    """

    @property
    def has_compiled_objective(self) -> bool:
        """Whether the model was compiled with a loss or with metrics."""
        return self.loss is not None or len(self.metrics) > 1

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        strategy = self.distribute_strategy
        with strategy.scope():
            if self.optimizer is not None and not self.optimizer.built:
                self.optimizer.build(self.trainable_variables)
            if self.has_compiled_objective:
                batch = data_batch if iterator is None else next(next(iter(iterator))[-1])
                self._symbolic_build(data_batch=strategy.experimental_local_results(batch)[0])
