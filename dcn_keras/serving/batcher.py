"""Scheduling of model calls: small requests are batched and large requests are sliced."""

import asyncio
import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from dcn_keras.serving.cancellation import call_cancellable
from dcn_keras.serving.rest import PredictRequest

Outputs = dict[str, np.ndarray]
Signatures = Mapping[str, Callable[..., Any]]

MAX_BATCH_BYTES = 100_000
# While one call is in a single-threaded op, the other uses the idle cores.
MAX_CONCURRENT_CALLS = 2
BATCH_TIMEOUT_SECONDS = 0.025


class Batcher:
    """Runs requests in calls of at most `MAX_BATCH_BYTES` of text, outside the event loop.

    A single row over that size has its own call, from a separate queue, so that short requests
    never wait for it to finish.
    """

    def __init__(self, signatures: Signatures) -> None:
        self._batch_queue = _CallQueue(signatures)
        self._oversized_queue = _CallQueue(signatures)

    async def predict(self, request: PredictRequest) -> Outputs:
        """Returns the outputs for `request`. Cancellation drops its queued and running work."""
        results = []
        # Each slice enters the queue after the previous one ends, so other requests interleave.
        for request_slice in _slice_request(request):
            is_oversized = request_slice.byte_count > MAX_BATCH_BYTES
            queue = self._oversized_queue if is_oversized else self._batch_queue
            results.append(await queue.submit(request_slice))
        return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


class _Entry(NamedTuple):
    request: PredictRequest
    future: asyncio.Future[Outputs]


class _CallQueue:
    """Merges queued requests into batches, and runs up to `MAX_CONCURRENT_CALLS` of them.

    The clients of a finished call send their next requests one by one. Dispatching the first at
    once would spend a call on one row, which is the least efficient batch. For up to
    `BATCH_TIMEOUT_SECONDS` after a call ends, the next one therefore waits until it has an equal
    fraction of the active clients. An idle server or a single client has no batching delay.
    """

    def __init__(self, signatures: Signatures) -> None:
        self._signatures = signatures
        self._entries: list[_Entry] = []
        self._running_batches: dict[asyncio.Task[None], list[_Entry]] = {}
        self._target_batch_size = 0  # In requests. It is 0 outside the batch timeout.
        self._timer: asyncio.TimerHandle | None = None

    def submit(self, request: PredictRequest) -> asyncio.Future[Outputs]:
        """Queues `request`, and returns a future that the caller may cancel."""
        loop = asyncio.get_running_loop()
        entry = _Entry(request, loop.create_future())
        self._entries.append(entry)
        loop.call_soon(self._dispatch_batches)
        return entry.future

    def _dispatch_batches(self) -> None:
        self._entries = [entry for entry in self._entries if not entry.future.cancelled()]
        while len(self._running_batches) < MAX_CONCURRENT_CALLS and self._is_batch_ready():
            self._start_call(self._pop_batch())

    def _is_batch_ready(self) -> bool:
        return (
            len(self._entries) >= max(self._target_batch_size, 1)
            or sum(entry.request.byte_count for entry in self._entries) >= MAX_BATCH_BYTES
        )

    def _pop_batch(self) -> list[_Entry]:
        """Removes the oldest entry, and each later one of its signature that still fits."""
        oldest, *candidates = self._entries
        batch, self._entries = [oldest], []
        byte_count = oldest.request.byte_count
        for entry in candidates:
            fits = byte_count + entry.request.byte_count <= MAX_BATCH_BYTES
            if fits and entry.request.signature_name == oldest.request.signature_name:
                batch.append(entry)
                byte_count += entry.request.byte_count
            else:
                self._entries.append(entry)
        return batch

    def _start_call(self, batch: list[_Entry]) -> None:
        task = asyncio.create_task(self._run_batch(batch))
        self._running_batches[task] = batch
        task.add_done_callback(self._finish_call)

        def cancel_if_abandoned(_: object) -> None:
            if not task.cancelling() and all(entry.future.cancelled() for entry in batch):
                task.cancel()

        for entry in batch:
            entry.future.add_done_callback(cancel_if_abandoned)

    def _finish_call(self, task: asyncio.Task[None]) -> None:
        client_count = len(self._entries) + sum(map(len, self._running_batches.values()))
        del self._running_batches[task]
        self._target_batch_size = math.ceil(client_count / MAX_CONCURRENT_CALLS)
        if self._timer:
            self._timer.cancel()
        self._timer = task.get_loop().call_later(BATCH_TIMEOUT_SECONDS, self._end_batch_timeout)
        self._dispatch_batches()

    def _end_batch_timeout(self) -> None:
        self._target_batch_size = 0
        self._dispatch_batches()

    async def _run_batch(self, batch: list[_Entry]) -> None:
        requests = [entry.request for entry in batch]
        try:
            tensors = await call_cancellable(
                self._signatures[requests[0].signature_name],
                question=tf.constant([text for r in requests for text in r.questions], tf.string),
                context=tf.constant([text for r in requests for text in r.contexts], tf.string),
            )
            outputs = {name: tensor.numpy() for name, tensor in tensors.items()}
        except Exception as error:
            for entry in batch:
                if not entry.future.cancelled():
                    entry.future.set_exception(error)
            return
        start = 0
        for request, future in batch:
            end = start + len(request.questions)
            if not future.cancelled():
                future.set_result({name: values[start:end] for name, values in outputs.items()})
            start = end


def _slice_request(request: PredictRequest) -> Iterator[PredictRequest]:
    """Yields at least one slice, each of one row or of at most `MAX_BATCH_BYTES`."""

    def get_slice(start: int, end: int | None) -> PredictRequest:
        questions, contexts = request.questions[start:end], request.contexts[start:end]
        return dataclasses.replace(request, questions=questions, contexts=contexts)

    start = byte_count = 0
    for index, row in enumerate(zip(request.questions, request.contexts, strict=True)):
        row_byte_count = sum(map(len, row))
        if index > start and byte_count + row_byte_count > MAX_BATCH_BYTES:
            yield get_slice(start, index)
            start, byte_count = index, 0
        byte_count += row_byte_count
    yield get_slice(start, None)
