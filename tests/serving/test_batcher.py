import asyncio
import functools

import pytest

from dcn_keras.serving import batcher
from dcn_keras.serving.rest import PredictRequest

OVERSIZED = batcher.MAX_BATCH_BYTES + 1


class FakeModel:
    """Replaces `call_cancellable`. A call echoes its questions when the test finishes it."""

    def __init__(self):
        self.batcher = batcher.Batcher({"default": None, "other": None})
        self.calls = {}

    async def call(self, function, question, context):
        questions = b"".join(question.numpy()).decode()
        self.calls[questions] = asyncio.get_running_loop().create_future()
        await self.calls[questions]
        return {"answer": question}

    def submit(self, questions, context_size=1, signature_name="default"):
        """Sends a request with one row for each character of `questions`."""
        rows = [character.encode() for character in questions]
        request = PredictRequest(signature_name, rows, [b"x" * context_size] * len(rows), True)
        return asyncio.create_task(self.batcher.predict(request))

    async def get_running_calls(self):
        for _ in range(20):  # Lets every ready callback run, without advancing any timer.
            await asyncio.sleep(0)
        return [questions for questions, future in self.calls.items() if not future.done()]

    async def finish_call(self, questions):
        assert questions in await self.get_running_calls()
        self.calls[questions].set_result(None)
        return await self.get_running_calls()


@pytest.fixture
def model(monkeypatch):
    model = FakeModel()
    monkeypatch.setattr(batcher, "call_cancellable", model.call)
    monkeypatch.setattr(batcher, "BATCH_TIMEOUT_SECONDS", 3600)
    return model


def run_in_event_loop(test):
    @functools.wraps(test)
    def run_test(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 60))

    return run_test


async def get_answers(task):
    return b"".join((await task)["answer"]).decode()


@run_in_event_loop
async def test_queued_requests_of_one_signature_share_a_call(model):
    tasks = model.submit("ab"), model.submit("c", signature_name="other"), model.submit("d")
    assert await model.finish_call("abd") == ["c"]
    await model.finish_call("c")
    assert [await get_answers(task) for task in tasks] == ["ab", "c", "d"]


@run_in_event_loop
async def test_short_request_does_not_wait_for_oversized_rows(model):
    for question in "ABC":
        model.submit(question, OVERSIZED)
    model.submit("d")
    assert await model.get_running_calls() == ["A", "B", "d"]


@run_in_event_loop
async def test_large_request_runs_in_bounded_slices(model):
    task = model.submit("abcde", batcher.MAX_BATCH_BYTES // 2 - 1)
    assert await model.finish_call("ab") == ["cd"]
    assert await model.finish_call("cd") == ["e"]
    await model.finish_call("e")
    assert await get_answers(task) == "abcde"


@run_in_event_loop
async def test_cancellation_drops_queued_running_and_remaining_slices(model):
    tasks = [model.submit(questions, OVERSIZED) for questions in ("AX", "B", "C", "D")]
    assert await model.get_running_calls() == ["A", "B"]
    tasks[2].cancel()
    tasks[0].cancel()
    assert await model.get_running_calls() == ["B", "D"]
    assert list(model.calls) == ["A", "B", "D"]


@run_in_event_loop
async def test_cancellation_keeps_call_that_another_request_shares(model):
    abandoned, remaining = model.submit("a"), model.submit("b")
    assert await model.get_running_calls() == ["ab"]
    abandoned.cancel()
    await model.finish_call("ab")
    assert await get_answers(remaining) == "b"


@run_in_event_loop
async def test_returning_clients_form_two_equal_batches(model):
    for question in "abcdef":
        model.submit(question)
    await model.finish_call("abcdef")
    for question in "ghijkl":
        model.submit(question)
        await model.get_running_calls()
    assert await model.get_running_calls() == ["ghi", "jkl"]


@run_in_event_loop
async def test_single_client_has_no_batching_delay(model):
    model.submit("a")
    await model.finish_call("a")
    model.submit("b")
    assert await model.get_running_calls() == ["b"]


@run_in_event_loop
async def test_incomplete_batch_runs_after_batch_timeout(model, monkeypatch):
    monkeypatch.setattr(batcher, "BATCH_TIMEOUT_SECONDS", 0.05)
    for question in "abcd":
        model.submit(question)
    await model.finish_call("abcd")
    model.submit("e")
    await asyncio.sleep(0.06)
    assert await model.get_running_calls() == ["e"]


@run_in_event_loop
async def test_model_error_reaches_every_request_of_the_call(model):
    tasks, error = (model.submit("a"), model.submit("b")), RuntimeError()
    await model.get_running_calls()
    model.calls["ab"].set_exception(error)
    assert await asyncio.gather(*tasks, return_exceptions=True) == [error, error]
