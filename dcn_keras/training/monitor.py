"""The progress bar and TensorBoard logs of a run."""

import collections
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tqdm import tqdm

from dcn_keras.preprocessing.batches import Batches
from dcn_keras.training.checkpoint import Progress

_STEPS_PER_SUMMARY = 20
_SMOOTHING_STEPS = 50  # The loss and the throughput are means over this many steps.


class SmoothedLoss(keras.callbacks.Callback):
    """Replaces the epoch's mean loss in the logs with a moving mean.

    Resetting a metric is a collective op, so every worker needs this callback.
    """

    def __init__(self) -> None:
        super().__init__()
        self._losses: collections.deque[float] = collections.deque(maxlen=_SMOOTHING_STEPS)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        """Makes the step log its own loss."""
        self.model.reset_metrics()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Adds the step's loss to the moving mean."""
        self._losses.append(float(logs["loss"]))
        logs["loss"] = statistics.fmean(self._losses)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Logs the moving mean."""
        logs["loss"] = statistics.fmean(self._losses)


class ProgressMonitor(keras.callbacks.Callback):
    """Reports the loss, throughput and remaining time. An earlier callback updates `progress`.

    Keras's `TensorBoard` and `ProgbarLogger` count steps from the start of a `fit` call or an
    epoch, which is wrong for a resumed run.
    """

    def __init__(self, batches: Batches, progress: Progress, log_directory: Path) -> None:
        super().__init__()
        self.progress = progress
        self._mean_batch_size = batches.sampler.example_count / batches.steps_per_epoch
        self._durations: collections.deque[float] = collections.deque(maxlen=_SMOOTHING_STEPS)
        self._writer = tf.summary.create_file_writer(str(log_directory))
        self._bar = tqdm(
            total=batches.total_steps,
            initial=progress.step,
            bar_format="{l_bar}{bar}| step {n}/{total}{postfix}, {remaining} left",
            mininterval=0.2 if sys.stderr.isatty() else 15,
            smoothing=0.05,
        )

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        """Shows the epoch's number."""
        self._bar.set_description_str(f"Epoch {epoch + 1}", refresh=False)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        """Starts the step's timer."""
        self._start_time = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Advances the bar, and periodically writes summaries."""
        self._durations.append(time.perf_counter() - self._start_time)
        loss, throughput = logs["loss"], self._mean_batch_size / statistics.fmean(self._durations)
        self._bar.set_postfix_str(f"loss {loss:.3f}, {throughput:.0f} questions/s", refresh=False)
        self._bar.update()
        if self.progress.step % _STEPS_PER_SUMMARY == 0:
            self._write_summaries({"loss": loss, "questions_per_second": throughput})

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Writes the epoch's metrics as summaries, and prints them above the bar."""
        self._write_summaries(logs)
        metrics = self.progress.history[-1]
        line = ", ".join(f"{name} {round(value, 3)}" for name, value in metrics.items())
        self._bar.write(line, file=sys.stderr)

    def close(self) -> None:
        """Closes the bar and the event file."""
        self._bar.close()
        self._writer.close()

    def _write_summaries(self, metrics: dict[str, float]) -> None:
        with self._writer.as_default(self.progress.step):
            for name, value in metrics.items():
                tf.summary.scalar(name, value)
        self._writer.flush()
