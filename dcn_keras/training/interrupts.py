"""Defers SIGINT and SIGTERM to the end of a training step, so that the run can save its state."""

import signal
from collections.abc import Callable
from typing import Any

import keras


class SaveOnInterrupt(keras.callbacks.Callback):
    """Calls `save` after a step during which a signal arrived, and then delivers that signal.

    It works only in the main thread. Call `restore_handlers` if `fit` raises an exception.
    """

    def __init__(self, save: Callable[[], None]) -> None:
        super().__init__()
        self.save = save
        self._previous_handlers: dict[int, Any] = {}
        self._pending_signal: int | None = None

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        """Starts to defer the signals."""
        for number in (signal.SIGINT, signal.SIGTERM):
            self._previous_handlers[number] = signal.signal(number, self._defer_signal)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Saves and delivers the pending signal, if there is one."""
        self.restore_handlers()
        number, self._pending_signal = self._pending_signal, None
        if number is not None:
            self.save()
            signal.raise_signal(number)

    def restore_handlers(self) -> None:
        """Stops deferring the signals."""
        while self._previous_handlers:
            signal.signal(*self._previous_handlers.popitem())

    def _defer_signal(self, number: int, frame: Any) -> None:
        self._pending_signal = number
