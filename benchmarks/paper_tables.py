"""Trains and scores the paper's model, its ablations and their ensemble. Run it again to resume.

python benchmarks/paper_tables.py --output_dir=runs/tables

Each row is stored as NAME.json in `--results_dir`, beside `table.md` and `curves.png`. Flags after
`--` go to every `dcn train`.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import paper_report
from absl import app, flags
from paper_report import Result

from dcn_keras.data import Record, load_records
from dcn_keras.evaluation.squad import score_questions
from dcn_keras.utils.atomic_io import open_atomically, write_atomically, write_json

ABLATIONS = {  # The seeds differ, because an ensemble gains from diverse members.
    "pool-4": ["--pool_size=4"],
    "mlp": ["--pool_size=4", "--scorer=mlp"],
    "one-iteration": ["--pool_size=4", "--max_iterations=1", "--seed=1"],
    "single-attention": ["--pool_size=4", "--attention=single", "--seed=2"],
    "pool-8": ["--pool_size=8", "--seed=3"],
    "pool-16": [],
}
VARIANTS = {  # Further runs of an ablation's length, which the ensemble excludes.
    "exact-gradient": ["--pool_size=4", "--gradient_positions=0"],
}
FULL_RUN_SUFFIX = "-full"  # A run that continues an ablation until early stopping.
FULL_RUN_AVERAGING = "--averaging=0.9995"  # Applies from the end of the ablation.
FULL_RUN_DROPOUT = "--dropout=0.25"  # Applies one epoch later, when the model starts to overfit.
ROW_NAMES = list(paper_report.REFERENCES)

TRAIN_DATA = flags.DEFINE_string("train_data", "tfds:squad/v1.1:train", "SQuAD train.")
DATA = flags.DEFINE_string("data", "tfds:squad/v1.1:validation", "SQuAD dev.")
OUTPUT_DIR = flags.DEFINE_string("output_dir", None, "The parent of the runs.", required=True)
RESULTS_DIR = flags.DEFINE_string("results_dir", None, "By default, `results` in output_dir.")
EPOCHS = flags.DEFINE_integer("epochs", 3, "Epochs for each ablation.")
PATIENCE = flags.DEFINE_integer("patience", 3, "Early stopping's patience, in epochs.")
MAX_EPOCHS = flags.DEFINE_integer("max_epochs", 30, "The epoch at which a full run pauses.")
ONLY = flags.DEFINE_list("only", ROW_NAMES, "The rows to compute, to split work among processes.")
flags.register_validator(
    "only", lambda names: set(names) <= set(ROW_NAMES), f"Choose from {ROW_NAMES}."
)


def run_dcn(*arguments: object) -> None:
    """Runs a `dcn` command in a subprocess."""
    subprocess.run([sys.executable, "-m", "dcn_keras", *map(str, arguments)], check=True)


def read_history(run_directory: Path) -> list[dict[str, float]]:
    """Returns the metrics of each finished epoch."""
    if not (run_directory / "checkpoint.npz").exists():
        return []
    with np.load(run_directory / "checkpoint.npz") as arrays:
        return json.loads(str(arrays["progress"]))["history"]


def train_run(run_directory: Path, epochs: int, options: list[str]) -> None:
    """Starts or resumes a run, unless it has finished `epochs` epochs."""
    if len(read_history(run_directory)) < epochs:
        paths = f"--train_data={TRAIN_DATA.value}", f"--output_dir={run_directory}"
        run_dcn("train", "--config=paper", *paths, *options, f"--epochs={epochs}")


def get_stopping_epoch(history: list[dict[str, float]]) -> int:
    """Returns the epoch at which a full run stops unless its validation F1 improves."""
    return 1 + int(np.argmax([metrics["val_f1"] for metrics in history])) + PATIENCE.value


def is_finished(name: str, result: Result) -> bool:
    """Returns false for a full run that was paused before early stopping."""
    if not name.endswith(FULL_RUN_SUFFIX):
        return True
    return len(result["history"]) >= get_stopping_epoch(result["history"])


def train_full_run(run_directory: Path, options: list[str]) -> None:
    """Trains until early stopping, from a copy of the ablation's directory if that exists."""
    ablation_directory = run_directory.with_name(run_directory.name.removesuffix(FULL_RUN_SUFFIX))
    if ablation_directory.exists() and not run_directory.exists():
        with write_atomically(run_directory) as temporary_path:
            shutil.copytree(ablation_directory, temporary_path)
    train_run(run_directory, EPOCHS.value, options)
    train_run(run_directory, EPOCHS.value + 1, [FULL_RUN_AVERAGING, *options])
    epoch_count = 0
    while len(history := read_history(run_directory)) > epoch_count:
        epoch_count = len(history)
        epochs = min(get_stopping_epoch(history), MAX_EPOCHS.value)
        train_run(run_directory, epochs, [FULL_RUN_AVERAGING, FULL_RUN_DROPOUT, *options])


def get_predictions_path(name: str) -> Path:
    """Returns the file for a row's predictions on `--data`."""
    return Path(OUTPUT_DIR.value, f"{name}-predictions.json")


def score_predictions(name: str, records: list[Record]) -> np.ndarray:
    """Returns a row's exact match and F1 in percent, with shape (2, questions)."""
    predictions = json.loads(get_predictions_path(name).read_text())
    return 100 * np.array(score_questions(records, predictions)).T


def evaluate_runs(name: str, run_names: list[str], records: list[Record]) -> Result:
    """Writes the predictions of one run or an ensemble as row `name`, and summarizes them."""
    models = [f"--model={Path(OUTPUT_DIR.value, run_name)}" for run_name in run_names]
    paths = f"--data={DATA.value}", f"--output={get_predictions_path(name)}"
    run_dcn("predict", *models, "--precision=float32", *paths)
    return paper_report.summarize_scores(*score_predictions(name, records))


def load_results(directory: Path) -> dict[str, Result]:
    """Returns the stored rows, in table order."""
    paths = [directory / f"{name}.json" for name in ROW_NAMES]
    return {path.stem: json.loads(path.read_text()) for path in paths if path.exists()}


def compute_result(
    name: str, results: dict[str, Result], records: list[Record], options: list[str]
) -> Result | None:
    """Trains and scores row `name`. Returns None if it is up to date or lacks its inputs."""
    finished = {row: result for row, result in results.items() if is_finished(row, result)}
    if name == "ensemble":
        runs = [row for row in finished if Path(OUTPUT_DIR.value, row).is_dir()]
        members = [row for row in runs if row + FULL_RUN_SUFFIX not in runs and row not in VARIANTS]
        if len(members) < 2 or set(members) <= set(finished.get(name, {}).get("members", [])):
            return None
        return evaluate_runs(name, members, records) | {"members": members}
    if name in finished:
        return None
    run_directory = Path(OUTPUT_DIR.value, name)
    if name.endswith(FULL_RUN_SUFFIX):
        train_full_run(run_directory, options)
    else:
        train_run(run_directory, EPOCHS.value, [*options, *(ABLATIONS | VARIANTS)[name]])
    return evaluate_runs(name, [name], records) | {"history": read_history(run_directory)}


def update_difference_intervals(results_directory: Path, records: list[Record]) -> None:
    """Stores the paired interval of each row for which both predictions files exist."""
    results = load_results(results_directory)
    for name, result in results.items():
        baseline = paper_report.get_baseline(name, results)
        if baseline and all(get_predictions_path(row).exists() for row in (name, baseline)):
            _, differences = score_predictions(name, records) - score_predictions(baseline, records)
            result["difference_interval"] = paper_report.compute_interval(differences)
            write_json(results_directory / f"{name}.json", result)


def main(argv: list[str]) -> None:
    """Computes the missing rows, and writes the tables and the curves."""
    options = argv[1:]
    results_directory = Path(RESULTS_DIR.value or Path(OUTPUT_DIR.value, "results"))
    records = load_records(DATA.value, labelled=True)
    settings = json.dumps([EPOCHS.value, PATIENCE.value, options, records[0].id, len(records)])
    settings_path = results_directory / "settings.txt"
    if settings_path.exists() and (stored_settings := settings_path.read_text()) != settings:
        raise app.UsageError(f"{results_directory} has other settings: {stored_settings}")
    with open_atomically(settings_path) as file:
        file.write(settings)

    for name in ONLY.value:
        if result := compute_result(name, load_results(results_directory), records, options):
            write_json(results_directory / f"{name}.json", result)
    update_difference_intervals(results_directory, records)
    results = load_results(results_directory)
    with open_atomically(results_directory / "table.md") as file:
        file.write(tables := paper_report.format_tables(results))
    paper_report.draw_curves(results, results_directory / "curves.png")
    print(tables, end="")


if __name__ == "__main__":
    app.run(main)
