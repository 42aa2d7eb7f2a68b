"""Cancellable calls to a TensorFlow function. The package's only use of the private API for it."""

import asyncio
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.eager.cancellation import CancellationManager


async def call_cancellable(function: Callable[..., Any], **inputs: tf.Tensor) -> Any:
    """Calls a concrete function in a thread, and stops it if the awaiting task is cancelled.

    TensorFlow stops the graph at its next loop iteration. The task ends only after the thread has,
    so a limit on the number of tasks is also a limit on the number of running graphs.
    """
    manager = CancellationManager()
    cancellable_function = manager.get_cancelable_function(function)

    def call_function() -> Any:
        try:
            return cancellable_function(**inputs)
        except tf.errors.CancelledError:
            if manager.is_cancelled:
                raise
            # Older TensorFlow releases keep the active manager in a global, not a thread-local,
            # so a call can be stopped by the manager of another that started at the same time.
            return cancellable_function(**inputs)

    future = asyncio.get_running_loop().run_in_executor(None, call_function)
    try:
        await asyncio.wait([future])  # Unlike a plain `await`, this does not cancel the future.
    except asyncio.CancelledError:
        manager.start_cancel()
        await asyncio.gather(future, return_exceptions=True)
        raise
    return future.result()
