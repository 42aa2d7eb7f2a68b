"""Parses an uploaded file in a child process, so that a parser cannot hang or crash the server."""

import asyncio
import contextlib
import dataclasses
import json
import os
import sys

from dcn_keras.documents import Document, DocumentError, parse_document

PARSE_TIMEOUT_SECONDS = 60
MAX_MEMORY_BYTES = 2 * 2**30


async def parse_in_subprocess(content: bytes, source: str) -> Document:
    """Returns the result of `parse_document`. A timeout or a cancellation kills the process."""
    process = await asyncio.create_subprocess_exec(
        # The child imports from the server's path, and not from the working directory.
        *(sys.executable, "-P", "-m", __name__),
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    try:
        async with asyncio.timeout(PARSE_TIMEOUT_SECONDS):
            output, _ = await process.communicate(f"{json.dumps(source)}\n".encode() + content)
    except TimeoutError:
        raise DocumentError(source, f"over the timeout of {PARSE_TIMEOUT_SECONDS} s") from None
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        raise DocumentError(source, f"the parser exited with status {process.returncode}")
    result = json.loads(output)
    if "reason" in result:
        raise DocumentError(source, result["reason"])
    return Document(result["text"], source, tuple(result["page_offsets"]))


def _parse_stdin() -> None:
    """Reads a line with the file's name and then its bytes, and writes the result as JSON."""
    if sys.platform == "linux":
        import resource

        # The CPU limit ends the process even if the server has been killed.
        limits = {
            resource.RLIMIT_DATA: MAX_MEMORY_BYTES,
            resource.RLIMIT_CPU: PARSE_TIMEOUT_SECONDS,
        }
        for kind, limit in limits.items():
            with contextlib.suppress(ValueError):  # The inherited limit is lower.
                resource.setrlimit(kind, (limit, limit))
    source = json.loads(sys.stdin.buffer.readline())
    try:
        result = dataclasses.asdict(parse_document(sys.stdin.buffer.read(), source))
    except DocumentError as error:
        result = {"reason": error.reason}
    print(json.dumps(result))


if __name__ == "__main__":
    _parse_stdin()
