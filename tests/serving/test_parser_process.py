import asyncio
import signal

import pytest

from dcn_keras.documents import DocumentError
from dcn_keras.serving import parser_process


@pytest.fixture
def processes(monkeypatch):
    """The child processes, which are stopped before they can finish."""
    started, create_process = [], asyncio.create_subprocess_exec

    async def create_stopped_process(*arguments, **options):
        started.append(await create_process(*arguments, **options))
        started[-1].send_signal(signal.SIGSTOP)
        return started[-1]

    monkeypatch.setattr(asyncio, "create_subprocess_exec", create_stopped_process)
    return started


def test_timeout_kills_the_parser(processes, monkeypatch):
    monkeypatch.setattr(parser_process, "PARSE_TIMEOUT_SECONDS", 0.01)
    with pytest.raises(DocumentError, match="over the timeout"):
        asyncio.run(parser_process.parse_in_subprocess(b"a" * 2**20, "a.txt"))
    assert processes[0].returncode == -signal.SIGKILL


@pytest.mark.parametrize("error_type", [asyncio.CancelledError, DocumentError])
def test_cancellation_or_crash_ends_the_request_and_the_parser(processes, error_type):
    async def interrupt_parser():
        task = asyncio.create_task(parser_process.parse_in_subprocess(b"a", "a.txt"))
        while not processes:
            await asyncio.sleep(0)
        (processes[0].kill if error_type is DocumentError else task.cancel)()
        await task

    with pytest.raises(error_type):
        asyncio.run(interrupt_parser())
    assert processes[0].returncode == -signal.SIGKILL
