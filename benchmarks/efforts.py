"""`dcn predict` at each effort of a cascade, beside the bundled model and the peer. Linux only.

python benchmarks/efforts.py --model=runs/cascade --data=validation.jsonl --plot=efforts.png

It prints a JSON line for each command. Times include start-up. It needs the `peer` extra.
"""

import json
import tempfile
from pathlib import Path

from absl import app, flags
from commands import DCN, PEER, Row, measure_prediction
from matplotlib.figure import Figure

from dcn_keras.config import DEFAULT_PRESET
from dcn_keras.data import load_records
from dcn_keras.effort import EFFORTS

MODEL = flags.DEFINE_string("model", None, "A cascade's preset or run directory.", required=True)
DATA = flags.DEFINE_string("data", None, "Labelled questions.", required=True)
DISTINCT_CONTEXTS = flags.DEFINE_bool("distinct_contexts", False, "One question for each context.")
PLOT = flags.DEFINE_string("plot", None, "The file for a plot of F1 against speed.")


def plot_curve(rows: list[Row], path: str) -> None:
    """Draws F1 against speed, with a line through the efforts."""
    figure = Figure((6, 4), layout="constrained")
    axis = figure.subplots()
    points = {row["system"]: (row["questions_per_second"], row["f1"]) for row in rows}
    axis.plot(*zip(*(points[effort] for effort in EFFORTS), strict=True), color="#1f6fb2")
    for name, point in points.items():
        axis.plot(*point, "o", color="#1f6fb2" if name in EFFORTS else "#d9641e")
        axis.annotate(name, point, (0, 7), textcoords="offset points", ha="center")
    axis.margins(0.15)
    axis.set(xlabel="Questions per second", ylabel="F1", xlim=(0, None))
    axis.grid(alpha=0.3)
    figure.savefig(path, dpi=90)


def main(_: list[str]) -> None:
    """Runs the commands one after the other."""
    records = load_records(DATA.value, labelled=True)
    if DISTINCT_CONTEXTS.value:
        records = list({record.context: record for record in records}.values())
    commands = {
        effort: (*DCN, "predict", f"--model={MODEL.value}", f"--effort={effort}")
        for effort in EFFORTS
    }
    commands |= {DEFAULT_PRESET: (*DCN, "predict"), "DistilBERT, int8": PEER}
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for name, command in commands.items():
            rows.append({"system": name} | measure_prediction(command, records, Path(directory)))
            print(json.dumps(rows[-1]), flush=True)
    if PLOT.value:
        plot_curve(rows, PLOT.value)


if __name__ == "__main__":
    app.run(main)
