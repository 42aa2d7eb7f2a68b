"""Summary statistics, the table and the learning curves for paper_tables.py."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

Result = dict[str, Any]


class Reference(NamedTuple):
    """The row that a run is compared with, and the paper's scores for the run."""

    baseline: str | None
    paper_exact_match: float
    paper_f1: float


REFERENCES = {
    "pool-4": Reference(None, 65.2, 75.2),
    "mlp": Reference("pool-4", 63.8, 74.4),
    "one-iteration": Reference("pool-4", 63.7, 74.0),
    "single-attention": Reference("pool-4", 63.7, 73.7),
    "pool-8": Reference("pool-4", 64.4, 74.9),
    "pool-16": Reference("pool-4", 65.4, 75.6),
    "pool-16-full": Reference("pool-16", 65.4, 75.6),
    "ensemble": Reference(None, 70.3, 79.4),
    "exact-gradient": Reference("pool-4", 65.2, 75.2),
}
_SCORE_COLUMNS = "Run", "EM (%)", "F1 (%)", "F1 95% interval", "Paper's EM (%)", "Paper's F1 (%)"
_DIFFERENCE_COLUMNS = "Run", "Baseline", "F1 difference (points)", "95% interval", "Significant"
_RESAMPLE_COUNT = 2000


def compute_interval(values: np.ndarray) -> list[float]:
    """Returns a 95% bootstrap interval for the mean of `values`."""
    rng = np.random.default_rng(0)
    means = [rng.choice(values, len(values)).mean() for _ in range(_RESAMPLE_COUNT)]
    return np.percentile(means, [2.5, 97.5]).round(3).tolist()


def get_baseline(name: str, results: dict[str, Result]) -> str | None:
    """Returns the row in `results` to compare `name` with. An ensemble's is its best member."""
    candidates = results[name].get("members", [REFERENCES[name].baseline])
    return max(results.keys() & candidates, key=lambda row: (results[row]["f1"], row), default=None)


def summarize_scores(exact_match: np.ndarray, f1: np.ndarray) -> Result:
    """Reduces the scores of each question to the values that a result file stores."""
    return {
        "exact_match": round(float(exact_match.mean()), 2),
        "f1": round(float(f1.mean()), 3),
        "f1_interval": compute_interval(f1),
    }


def format_tables(results: dict[str, Result]) -> str:
    """Returns Markdown tables of the scores, and of each run's difference from its baseline."""
    score_rows, difference_rows = [], []
    for name, result in results.items():
        scores = f"{result['exact_match']:.1f}", f"{result['f1']:.1f}"
        interval = "{:.1f} to {:.1f}".format(*result["f1_interval"])
        paper_scores = REFERENCES[name].paper_exact_match, REFERENCES[name].paper_f1
        score_rows.append((name, *scores, interval, *map(str, paper_scores)))
        if baseline := get_baseline(name, results):
            difference = f"{result['f1'] - results[baseline]['f1']:+z.1f}"
            interval = significance = ""
            if "difference_interval" in result:
                low, high = result["difference_interval"]
                interval = f"{low:+z.1f} to {high:+z.1f}"
                significance = "No" if low <= 0 <= high else "Yes"
            difference_rows.append((name, baseline, difference, interval, significance))
    tables = (_SCORE_COLUMNS, score_rows), (_DIFFERENCE_COLUMNS, difference_rows)
    return "\n".join(_format_table(columns, rows) for columns, rows in tables if rows)


def _format_table(columns: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (columns, ["---"] * len(columns), *rows))


def draw_curves(results: dict[str, Result], path: Path) -> None:
    """Plots each run's validation F1 by epoch."""
    figure = Figure((7, 4), layout="constrained")
    axis = figure.subplots()
    for name, result in results.items():
        history = result.get("history", [])
        if points := [(row["epoch"], row["val_f1"]) for row in history if "val_f1" in row]:
            axis.plot(*zip(*points, strict=True), marker="o", label=name)
    axis.set(xlabel="Epoch", ylabel="F1 on articles held out of train")
    axis.xaxis.get_major_locator().set_params(integer=True)
    axis.grid(alpha=0.3)
    axis.legend()
    figure.savefig(path, dpi=100)
