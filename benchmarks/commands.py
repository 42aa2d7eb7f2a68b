"""Runs Python commands, and measures their wall time and peak memory. Linux only."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dcn_keras.data import Record
from dcn_keras.evaluation import score

DCN = "-m", "dcn_keras"
PEER = (Path(__file__).with_name("peer.py"),)

Row = dict[str, Any]


def run_python(*arguments: object) -> tuple[str, Row]:
    """Returns the output of a Python process, and its wall time and peak memory."""
    start_time = time.perf_counter()
    with tempfile.TemporaryFile("w+") as stderr:
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            stderr.seek(0)
            sys.exit(f"{command} failed:\n{stderr.read()}")
    seconds = round(time.perf_counter() - start_time, 2)
    return output, {"seconds": seconds, "memory_gb": round(usage.ru_maxrss * 1024 / 1e9, 2)}


def write_questions(path: Path, records: list[Record], copies: int = 1) -> Path:
    """Writes `copies` copies of the records as JSON Lines, with distinct ids."""
    rows = (
        {
            "id": f"{record.id}{f'-{copy}' if copy else ''}",
            "question": record.question,
            "context": record.context,
        }
        for copy in range(copies)
        for record in records
    )
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def measure_prediction(command: Sequence[object], records: list[Record], directory: Path) -> Row:
    """Returns the rate, scores and usage of a command that takes `--data` and `--output`."""
    data, output = write_questions(directory / "in.jsonl", records), directory / "out.json"
    _, usage = run_python(*command, f"--data={data}", f"--output={output}")
    scores = score(records, json.loads(output.read_text()))
    rate = {"questions_per_second": len(records) / usage["seconds"]}
    return {key: round(value, 2) for key, value in (rate | scores).items()} | usage
