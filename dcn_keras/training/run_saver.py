"""The callback that writes a run's checkpoints and its best model."""

import time
from pathlib import Path
from typing import Any

import keras

from dcn_keras.data.vectors import WordVectors
from dcn_keras.presets import storage
from dcn_keras.training.checkpoint import Checkpointer, Progress
from dcn_keras.training.trainer import Trainer

MIN_CHECKPOINT_INTERVAL = 2.0  # Seconds.
MAX_CHECKPOINT_OVERHEAD = 0.01  # A fraction of the training time.


class RunSaver(keras.callbacks.Callback):
    """Updates `progress`, saves checkpoints periodically, and saves the best epoch as a preset.

    The preset gets all of `vectors`, of which the model has only those that the run reads.
    """

    def __init__(
        self,
        trainer: Trainer,
        checkpointer: Checkpointer,
        progress: Progress,
        directory: Path,
        vectors: WordVectors | None,
    ) -> None:
        super().__init__()
        self.trainer = trainer
        self.checkpointer = checkpointer
        self.progress = progress
        self.directory = directory
        self.vectors = vectors
        # A new run saves after its first step, so that it has a checkpoint before it has a preset.
        self._next_save_time = time.monotonic() + (MIN_CHECKPOINT_INTERVAL if progress.step else 0)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Counts the step, and saves a checkpoint if one is due."""
        self.progress.step += 1
        if time.monotonic() >= self._next_save_time:
            self.save_step()

    def save_step(self) -> None:
        """Saves a checkpoint, except after an epoch's last step: `on_epoch_end` saves that."""
        step, batches = self.progress.step, self.trainer.batches
        if step % batches.steps_per_epoch and step != batches.total_steps:
            self._save_checkpoint()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Saves the averaged weights if they are the best so far, and then a checkpoint."""
        step = self.progress.step
        metrics = {"epoch": step / self.trainer.batches.steps_per_epoch, "step": step, **logs}
        self.progress.history.append(metrics)
        if self.progress.get_best_epoch() is metrics:
            storage.write_preset(self.trainer.predictor, self.directory, vectors=self.vectors)
        self.trainer.weight_swap.restore_raw_weights()
        self._save_checkpoint()
        self.trainer.weight_swap.assign_averages()

    def _save_checkpoint(self) -> None:
        start_time = time.monotonic()
        self.checkpointer.save(self.progress)
        interval = (time.monotonic() - start_time) / MAX_CHECKPOINT_OVERHEAD
        self._next_save_time = start_time + max(MIN_CHECKPOINT_INTERVAL, interval)
