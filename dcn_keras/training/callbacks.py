"""The Keras callbacks that `Trainer` adds to every `model.fit` call."""

from collections.abc import Iterable
from typing import Any

import keras
import numpy as np

from dcn_keras.errors import InputError
from dcn_keras.training.optimizer import Adam


def validate_finite(values: Iterable[Any]) -> None:
    """Raises an InputError if any of `values` contains NaN or infinity."""
    if not all(np.isfinite(np.asarray(value)).all() for value in values):
        raise InputError("The loss has become NaN or infinite. Train with a lower learning_rate.")


class RaiseOnNaN(keras.callbacks.Callback):
    """Raises an InputError before a later callback can save non-finite weights."""

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Validates the loss."""
        validate_finite([logs["loss"]])

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Validates the weights, which the last step changed after computing its loss."""
        validate_finite(self.model.trainable_variables)


class StopAtStep(keras.callbacks.Callback):
    """Stops a `fit` call that starts after `first_step` once it reaches `last_step`."""

    def __init__(self, first_step: int, last_step: int, steps_per_epoch: int) -> None:
        super().__init__()
        self.step = first_step
        self.last_step = last_step
        self.steps_per_epoch = steps_per_epoch

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        """Counts the epochs that `BackupAndRestore` skips."""
        self.step = max(self.step, epoch * self.steps_per_epoch)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Counts the step."""
        self.step += 1
        if self.step >= self.last_step:
            self.model.stop_training = True


class SwapAveragedWeights(keras.callbacks.Callback):
    """Assigns the averaged weights for validation, and from each epoch's end to the next's start.

    The callbacks after this one therefore score, save and restore averaged weights, and training
    ends with them. Keras's `SwapEMAWeights` requires Keras's own average, which has no warm-up.
    """

    def __init__(self, optimizer: Adam) -> None:
        super().__init__()
        self.optimizer = optimizer
        self._raw_weights: list[tuple[keras.Variable, np.ndarray]] = []

    def assign_averages(self) -> None:
        """Replaces the weights with their averages, if the optimizer has any."""
        # The averages are zero until the first update, which a float16 overflow can postpone.
        if self.optimizer.averaging and self.optimizer.iterations.numpy() and not self._raw_weights:
            for variable in self.model.trainable_variables:
                self._raw_weights.append((variable, variable.numpy()))
                variable.assign(self.optimizer.get_slots(variable)["average"].numpy())

    def restore_raw_weights(self) -> None:
        """Reverts `assign_averages`."""
        while self._raw_weights:
            variable, value = self._raw_weights.pop()
            variable.assign(value)

    def on_test_begin(self, logs: Any = None) -> None:
        """Assigns the averages for `val_loss`."""
        self.assign_averages()

    def on_test_end(self, logs: Any = None) -> None:
        """Restores the raw weights, which `BackupAndRestore` must save."""
        self.restore_raw_weights()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Assigns the averages."""
        self.assign_averages()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        """Restores the raw weights."""
        self.restore_raw_weights()
