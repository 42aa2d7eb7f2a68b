"""The speed measurements of docs/performance.md, for the bundled model and its peer. Linux only.

python benchmarks/speed.py --data=dev-v1.1.json --other_data=covid-qa.json

It prints a JSON line for each measurement. Each runs in its own process.
"""

import json
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from absl import app, flags
from commands import DCN, PEER, Row, measure_prediction, run_python, write_questions
from matplotlib.figure import Figure
from samples import get_display_name, sample_by_word_count

from dcn_keras.data import load_records

DATA = flags.DEFINE_string("data", None, "SQuAD dev.", required=True)
OTHER_DATA = flags.DEFINE_multi_string("other_data", [], "Labelled questions from other domains.")
TRAIN_DATA = flags.DEFINE_string("train_data", "tfds:squad/v1.1:train", "SQuAD train.")
PLOT = flags.DEFINE_string("plot", None, "The file for a plot of F1 against speed.")
_OTHER_DATA_WORD_COUNT = 250_000


def run_benchmark(name: str, *arguments: object) -> list[Row]:
    """Runs another script of this directory, and returns its JSON lines."""
    output, _ = run_python(Path(__file__).with_name(f"{name}.py"), *arguments)
    return [json.loads(line) for line in output.splitlines()]


def measure_answering(directory: Path) -> Iterator[Row]:
    """Measures calls in one process."""
    rows = run_benchmark("answer_speed", *(f"--data={s}" for s in (DATA.value, *OTHER_DATA.value)))
    yield from rows
    if PLOT.value:
        plot_f1_against_speed([row for row in rows if "system" in row], PLOT.value)


def measure_predict(directory: Path) -> Iterator[Row]:
    """Measures whole commands, with start-up, on all of `--data` and samples of the others."""
    datasets = {DATA.value: load_records(DATA.value)}
    datasets |= {
        source: sample_by_word_count(source, _OTHER_DATA_WORD_COUNT) for source in OTHER_DATA.value
    }
    for source, records in datasets.items():
        for name, command in {"dcn predict": (*DCN, "predict"), "DistilBERT, int8": PEER}.items():
            labels = {"system": name, "data": get_display_name(source)}
            yield labels | measure_prediction(command, records, directory)


def measure_rest(directory: Path) -> Iterator[Row]:
    """Measures `dcn serve` with 16 clients."""
    options = "--clients=16", "--seconds=40", "--invalid_fraction=0"
    yield from run_benchmark("server_load", f"--data={DATA.value}", *options)


def measure_startup(directory: Path) -> Iterator[Row]:
    """Measures the median wall time of short commands."""
    commands = {
        "import tensorflow, keras_nlp": ("-c", "import tensorflow, keras_nlp"),
        "dcn ask": (*DCN, "ask", "--question=Who won?", "--context=Oslo won the final."),
        "dcn --help": (*DCN, "--help"),
    }
    rounds = [
        {n: run_python(*command)[1]["seconds"] for n, command in commands.items()} for _ in range(3)
    ]
    yield {name: statistics.median(seconds[name] for seconds in rounds) for name in commands}


def measure_long_context(directory: Path) -> Iterator[Row]:
    """Measures `dcn ask` on contexts of 10,000 and 100,000 words."""
    records = load_records([DATA.value, *OTHER_DATA.value][-1])
    words = " ".join(dict.fromkeys(record.context for record in records)).split()
    for count in (10_000, 100_000):
        (directory / "context.txt").write_text(" ".join(words[:count]), encoding="utf-8")
        text = f"--question={records[0].question}", f"--context_file={directory / 'context.txt'}"
        yield {"words": len(words[:count])} | run_python(*DCN, "ask", *text)[1]


def measure_training(directory: Path) -> Iterator[Row]:
    """Measures the training rate, and the time to the first step."""
    for options in ([], ["--crop_rate=0"]):
        yield from run_benchmark(
            "train_speed", "--config=mini", "--steps=50", f"--data={TRAIN_DATA.value}", *options
        )
    options = "--config=mini", "--max_steps=1", "--holdout=0", f"--output_dir={directory / 'run'}"
    _, usage = run_python(*DCN, "train", f"--train_data={TRAIN_DATA.value}", *options)
    yield {"system": "dcn train, one step"} | usage


def measure_large_file(directory: Path) -> Iterator[Row]:
    """Measures `dcn predict` on ten copies of `--data`."""
    data = write_questions(directory / "in.jsonl", load_records(DATA.value), copies=10)
    _, usage = run_python(*DCN, "predict", f"--data={data}", f"--output={directory / 'out.json'}")
    yield {"system": "dcn predict", "data": f"10 times {get_display_name(DATA.value)}"} | usage


def plot_f1_against_speed(rows: list[Row], path: str) -> None:
    """Draws one panel for each data set."""
    sources = list(dict.fromkeys(row["data"] for row in rows))
    figure = Figure((3.6 * len(sources), 3.6), layout="constrained")
    plotted_rows = [row for row in rows if row["system"] != "answer(), float32"]
    for axis, source in zip(
        figure.subplots(1, len(sources), squeeze=False)[0], sources, strict=True
    ):
        points = [row for row in plotted_rows if row["data"] == source]
        for row in points:
            is_bundled = "DistilBERT" not in row["system"]
            axis.plot(
                row["questions_per_second"],
                row["f1"],
                "s" if "float32" in row["system"] else "o",
                color="#1f6fb2" if is_bundled else "#d9641e",
                markersize=9,
                label="dcn_mini_en: " * is_bundled + row["system"],
            )
        scores = [row["f1"] for row in points]
        axis.set(
            xlabel="Questions per second", ylabel="F1", ylim=(min(scores) - 4, max(scores) + 4)
        )
        axis.set_xlim(0, 1.1 * max(row["questions_per_second"] for row in points))
        axis.set_title(f"{source}\n{points[0]['questions']} questions", size=10)
        axis.grid(alpha=0.3)
    figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=90)


PARTS = {
    "answering": measure_answering,
    "predict": measure_predict,
    "rest": measure_rest,
    "startup": measure_startup,
    "long_context": measure_long_context,
    "training": measure_training,
    "large_file": measure_large_file,
}
ONLY = flags.DEFINE_list("only", list(PARTS), "The parts to run.")


def main(_: list[str]) -> None:
    """Prints the rows of each selected part."""
    if unknown := set(ONLY.value) - set(PARTS):
        raise app.UsageError(f"--only must be among {list(PARTS)}; received {sorted(unknown)}.")
    for part in ONLY.value:
        with tempfile.TemporaryDirectory() as directory:
            for row in PARTS[part](Path(directory)):
                print(json.dumps({"part": part} | row), flush=True)


if __name__ == "__main__":
    app.run(main)
