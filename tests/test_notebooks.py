"""Each notebook, in a real kernel."""

import json

import nbclient
import nbformat
from support import ROOT, convert_to_squad, use_as_tfds_squad

from dcn_keras.data import load_records


def run_notebook(name, directory, settings=""):
    """Runs a notebook with `settings` after its own. Returns what it displays, by type."""
    notebook = nbformat.read(ROOT / "notebooks" / name, as_version=4)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source += f"\n{settings}"
    nbclient.execute(notebook, cwd=str(directory), timeout=300)
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", ()))
    return [output.data for output in outputs if "data" in output]


def test_quickstart_notebook_answers_explains_and_serves(tmp_path):
    answer, explanation, reply = run_notebook("quickstart.ipynb", tmp_path)
    assert ">Maria Lindqvist</mark>" in answer["text/html"]
    assert "Iteration 1" in explanation["image/svg+xml"]
    assert "'answer': '1961'" in reply["text/plain"]


def test_paper_notebook_trains_scores_and_saves(tmp_path, monkeypatch, rows):
    (tmp_path / "squad.json").write_text(json.dumps(convert_to_squad(rows[:20])))
    use_as_tfds_squad(tmp_path / "squad.json", monkeypatch)
    load_records("tfds:squad/v1.1:train")  # Prepares it, so that the kernel downloads nothing.
    (tmp_path / "vectors.txt").write_text("Who 1 2\nbuilt 3 4\n")
    settings = "VECTORS, HIDDEN_SIZE, POOL_SIZE, EPOCHS = 'vectors.txt', 8, 2, 1"
    *_, scores, explanation = run_notebook("paper.ipynb", tmp_path, settings)
    assert "'total': 20" in scores["text/plain"]
    assert "Coattention" in explanation["image/svg+xml"]
    assert (tmp_path / "paper_model/preset.json").exists()
