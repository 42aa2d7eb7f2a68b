"""Time and memory of `dcn extract` on a small and a large directory, and of each table format.

python benchmarks/extract_speed.py --data=dev-v1.1.json

Each paragraph of the data is one document. The times include the command's start-up.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from absl import app, flags

from dcn_keras.data import load_records
from dcn_keras.data.tables import write_table

DATA = flags.DEFINE_string("data", None, "Questions, whose contexts are used.", required=True)
COUNTS = flags.DEFINE_list("documents", ["50", "500"], "The size of each directory.")
ROWS = flags.DEFINE_integer("rows", 20_000, "The number of rows that each format writes.")
FIELDS = {
    "person": "Who is named?",
    "date": "When did it happen?",
    "location": "Where did it happen?",
    "amount": "How much did it cost?",
    "organization": "Which organization is involved?",
}


def measure_command(texts: list[str], directory: Path) -> dict[str, float]:
    """Returns the time and the peak memory of `dcn extract` on files that hold `texts`."""
    (documents := directory / f"documents{len(texts)}").mkdir()
    for number, text in enumerate(texts):
        (documents / f"{number}.txt").write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "dcn_keras", "extract", f"--documents={documents}"]
    command += [f"--field={name}={question}" for name, question in FIELDS.items()]
    start_time = time.perf_counter()
    with subprocess.Popen([*command, f"--output={directory / 'fields.csv'}"]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("dcn extract failed.")
    return {
        "documents": len(texts),
        "fields": len(FIELDS),
        "seconds": round(time.perf_counter() - start_time, 1),
        "peak_memory_gb": round(usage.ru_maxrss * 1024 / 1e9, 2),
    }


def measure_writer(path: Path) -> dict[str, object]:
    """Returns the rate at which rows with a value and a score for each field are written."""
    values = dict.fromkeys(FIELDS, "Ada Lovelace") | {f"{name}_score": 0.5 for name in FIELDS}
    start_time = time.perf_counter()
    write_table(path, ({"source": f"{number}.txt", **values} for number in range(ROWS.value)))
    rate = ROWS.value / (time.perf_counter() - start_time)
    return {"format": path.suffix, "rows_per_second": round(rate)}


def main(_: list[str]) -> None:
    """Prints a JSON line for each directory and for each format."""
    contexts = dict.fromkeys(record.context for record in load_records(DATA.value))
    with tempfile.TemporaryDirectory() as directory:
        for count in map(int, COUNTS.value):
            texts = list(itertools.islice(itertools.cycle(contexts), count))
            print(json.dumps(measure_command(texts, Path(directory))), flush=True)
        for extension in (".csv", ".jsonl", ".parquet", ".xlsx"):
            print(json.dumps(measure_writer(Path(directory, f"table{extension}"))), flush=True)


if __name__ == "__main__":
    app.run(main)
