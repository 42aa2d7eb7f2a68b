"""Concurrent clients on a local `dcn serve`, against the SavedModel's batch rate. Linux only.

python benchmarks/server_load.py --data=dev-v1.1.json
"""

import asyncio
import collections
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import aiohttp
from absl import app, flags
from exported_model import ExportedModel
from samples import get_pairs, sample_records

from dcn_keras import Answer, QuestionAnswerer
from dcn_keras.data import Record, load_records

DATA = flags.DEFINE_string("data", None, "Questions to send.", required=True)
SAMPLE = flags.DEFINE_integer("sample", 500, "The number of distinct questions.")
CLIENTS = flags.DEFINE_integer("clients", 32, "Clients, each with one request at a time.")
SECONDS = flags.DEFINE_integer("seconds", 120, "The duration of the load.")
INVALID_FRACTION = flags.DEFINE_float("invalid_fraction", 0.1, "The fraction of invalid requests.")
MEMORY_SAMPLE_COUNT = 8

# A body, the expected HTTP status, and a substring of the expected response.
INVALID_REQUESTS = [
    ("{", 400, "error"),
    ('{"instances": []}', 400, "error"),
    ('{"inputs": {"question": ["a"], "context": []}}', 400, "error"),
    ('{"instances": [{"question": "", "context": "a"}]}', 200, "question is empty"),
    ('{"instances": [{"question": "a", "context": {"b64": "/w=="}}]}', 200, "not valid UTF-8"),
    (json.dumps({"instances": [{"question": "why " * 900, "context": "a"}]}), 200, "limit"),
]


async def generate_load(url: str, cases: list[tuple[Record, Answer]], pid: int) -> dict[str, Any]:
    """Sends requests for `--seconds`, and returns the counts, latencies and server memory."""
    counts = collections.Counter(valid_incorrect=0, invalid_mishandled=0)
    latencies, memory_mb, start_time = [], [], time.monotonic()

    async def run_client(session: aiohttp.ClientSession, rng: random.Random) -> None:
        while (request_time := time.monotonic()) < start_time + SECONDS.value:
            if rng.random() < INVALID_FRACTION.value:
                body, status, text = rng.choice(INVALID_REQUESTS)
                async with session.post(url, data=body) as response:
                    is_rejected = response.status == status and text in await response.text()
                counts["invalid_rejected" if is_rejected else "invalid_mishandled"] += 1
                continue
            record, expected = rng.choice(cases)
            instance = {"question": record.question, "context": record.context}
            async with session.post(url, json={"instances": [instance]}) as response:
                [actual] = (await response.json()).get("predictions", [{}])
            latencies.append(time.monotonic() - request_time)
            is_correct = all(actual.get(key) == expected[key] for key in ("answer", "start", "end"))
            counts["valid_correct" if is_correct else "valid_incorrect"] += 1

    async def sample_memory() -> None:
        for _ in range(MEMORY_SAMPLE_COUNT):
            await asyncio.sleep(SECONDS.value / MEMORY_SAMPLE_COUNT)
            status = Path(f"/proc/{pid}/status").read_text()
            memory_mb.append(int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024 // 10**6)

    async with aiohttp.ClientSession() as session:
        clients = [run_client(session, random.Random(seed)) for seed in range(CLIENTS.value)]
        await asyncio.gather(sample_memory(), *clients)
    return dict(counts) | {
        "valid_per_second": round(len(latencies) / (time.monotonic() - start_time), 1),
        "median_ms": round(1000 * statistics.median(latencies)),
        "max_ms": round(1000 * max(latencies)),
        "server_memory_mb": memory_mb,
    }


def measure_batch_rate(model_directory: Path, records: list[Record]) -> float:
    """Returns the SavedModel's questions per second in one call, after a warm-up call."""
    model, pairs = ExportedModel(model_directory), get_pairs(records)
    model.answer(pairs)
    start_time = time.perf_counter()
    model.answer(pairs)
    return len(pairs) / (time.perf_counter() - start_time)


def main(_: list[str]) -> None:
    """Prints the measurements as one JSON line."""
    records = sample_records(load_records(DATA.value), SAMPLE.value)
    qa = QuestionAnswerer.from_preset()
    cases = list(zip(records, qa.answer(records), strict=True))
    with tempfile.TemporaryDirectory() as base_path:
        batch_rate = measure_batch_rate(qa.export(base_path), records)
        arguments = "serve", f"--model_base_path={base_path}", "--port=0"
        command = [sys.executable, "-m", "dcn_keras", *arguments]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                address = next(line for line in server.stderr if "http://" in line).split()[-1]
                url = f"{address}v1/models/dcn:predict"
                metrics = asyncio.run(generate_load(url, cases, server.pid))
            finally:
                server.terminate()
    metrics["batch_questions_per_second"] = round(batch_rate, 1)
    metrics["fraction_of_batch_rate"] = round(metrics["valid_per_second"] / batch_rate, 2)
    print(json.dumps(metrics))


if __name__ == "__main__":
    app.run(main)
