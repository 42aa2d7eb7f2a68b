"""Runs that earlier releases started."""

import json
import shutil

import numpy as np
import pytest
from support import ROOT, write_json_lines

from dcn_keras import InputError, QuestionAnswerer
from dcn_keras.cli.main import run
from dcn_keras.presets import hub, index
from dcn_keras.training import initial_model

STORED = ROOT / "tests/stored/format-1"
# What release 0.3.1 stored for `--init_from=dcn_mini_en`, besides settings that may change.
LEGACY_FINE_TUNING = {
    "batch_size": 16,
    "learning_rate": 3e-4,
    "pretrained_scale": 0.2,
    "decoder_scale": 1.0,
    "schedule": "linear",
    "warmup_steps": 100,
    "averaging": 0.0,
    "gradient_positions": 0,
    "negative_rate": 0.15,
    "crop_rate": 0.0,
    "init_from": "dcn_mini_en",
    "source_weights": "sha256:de49e876bc0d24ab",
}


def read_progress(directory):
    with np.load(directory / "checkpoint.npz") as arrays:
        return json.loads(str(arrays["progress"]))


def test_stored_run_resumes_without_the_settings_that_it_predates(tmp_path):
    directory = shutil.copytree(STORED / "run", tmp_path / "run")
    paths = f"--train_data={STORED / 'data.jsonl'}", f"--output_dir={directory}"
    arguments = ["train", f"--flagfile={STORED / 'flags.txt'}", *paths]
    with pytest.raises(InputError, match=r"its question_dropout is 0\.0, not 0\.5"):
        run([*arguments, "--question_dropout=0.5"])
    run(arguments)
    assert read_progress(directory) == read_progress(STORED / "run")


def test_stored_dcn_plus_run_resumes_without_word_matches(tmp_path, caplog):
    stored = STORED.with_name("format-4-run")
    directory = shutil.copytree(stored / "run", tmp_path / "run")
    paths = f"--train_data={STORED / 'data.jsonl'}", f"--output_dir={directory}"
    arguments = ["train", f"--flagfile={stored / 'flags.txt'}", *paths]
    with pytest.raises(InputError, match="its word_matches is 0, not 1"):
        run([*arguments, "--word_matches=1"])
    caplog.set_level("INFO", "absl")
    run(arguments)
    assert "is already complete" in caplog.text


def test_legacy_run_resumes_with_its_original_holdout(tmp_path, caplog):
    # One of the two articles has 600 of the 610 questions, which today's split never holds out.
    row = {"question": "Who?", "context": "Ada won.", "answer": "Ada", "answer_start": 0}
    rows = [row | {"title": "large"}] * 600 + [row | {"title": "small"}] * 10
    data = write_json_lines(tmp_path / "data.jsonl", rows)
    (directory := tmp_path / "run").mkdir()
    digests = {
        "train_data": "sha256:0f54dc2c57512c7a",
        "validation_data": "sha256:855299f8e830f33e",
    }
    (directory / "config.json").write_text(json.dumps({"format_version": 1, **digests}))
    caplog.set_level("INFO", "absl")
    flags = "--config=tiny", "--head=linear", "--holdout=0.5", "--epochs=1"
    run(["train", *flags, f"--train_data={data}", f"--output_dir={directory}"])
    assert "10 training questions, 600 validation questions" in caplog.text


def test_legacy_run_resumes_after_the_bundled_model_is_replaced(rows, tmp_path, monkeypatch):
    data, directory = write_json_lines(tmp_path / "data.jsonl", rows[:1]), tmp_path / "run"
    config_path = directory / "config.json"

    def train(step_count):
        paths = f"--train_data={data}", f"--output_dir={directory}", "--init_from=dcn_mini_en"
        run(["train", *paths, f"--max_steps={step_count}", "--precision=float32"])
        return read_progress(directory)["step"]

    assert train(1) == 1
    current_config = config_path.read_text()
    config_path.write_text(json.dumps({"format_version": 1, **LEGACY_FINE_TUNING}))
    (directory / "preset.json").unlink()
    assert train(2) == 2

    for module in (index, initial_model):
        monkeypatch.setattr(module, "BUNDLED_DIRECTORY", tmp_path)
    shutil.copytree(STORED / "run", tmp_path / "dcn_mini_en")
    monkeypatch.chdir(directory)
    assert train(2) == 2

    # A run without a preset downloads its frozen weights, whose digest must be the stored one.
    try:
        hub.download_files("hf://cross-encoder/ms-marco-MiniLM-L6-v2")
    except InputError as error:
        pytest.skip(str(error))
    config_path.write_text(current_config)
    (directory / "preset.json").unlink()
    assert train(3) == 3
    assert QuestionAnswerer.from_preset(directory).answer("Who won?", "Ada won.").answer == "Ada"
