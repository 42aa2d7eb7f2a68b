import json
import runpy
import types

import numpy as np
import pytest
from support import ROOT

report = types.SimpleNamespace(**runpy.run_path(ROOT / "benchmarks/paper_report.py"))


def test_bootstrap_interval_matches_normal_approximation():
    values = np.random.default_rng(0).choice([0, 50, 100], 2000)
    margin = 1.96 * values.std() / np.sqrt(len(values))
    expected = values.mean() - margin, values.mean() + margin
    assert report.compute_interval(values) == pytest.approx(expected, abs=0.1 * margin)


def test_table_compares_each_run_with_its_baseline():
    def create_result(f1, **fields):
        return report.summarize_scores(np.zeros(2), np.full(2, f1)) | fields

    results = {
        "pool-4": create_result(70),
        "mlp": create_result(70.5, difference_interval=[0.1, 0.9]),
        "pool-8": create_result(69.5, difference_interval=[-1.1, 0.1]),
        "ensemble": create_result(72, members=["pool-4", "mlp"]),
    }
    assert report.format_tables(results).splitlines()[-3:] == [
        "| mlp | pool-4 | +0.5 | +0.1 to +0.9 | Yes |",
        "| pool-8 | pool-4 | -0.5 | -1.1 to +0.1 | No |",
        "| ensemble | mlp | +1.5 |  |  |",
    ]


def test_docs_show_stored_results():
    paths = [ROOT / f"benchmarks/paper_results/{name}.json" for name in report.REFERENCES]
    results = {path.stem: json.loads(path.read_text()) for path in paths if path.exists()}
    assert report.format_tables(results) in (ROOT / "docs/paper.md").read_text()
