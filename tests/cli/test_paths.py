import json
import shutil
from pathlib import Path

import pytest
from support import write_json_lines

from dcn_keras import InputError
from dcn_keras.cli.main import run


@pytest.fixture(autouse=True)
def _create_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_json_lines(Path("data.jsonl"), [{"question": "Who?", "context": "Ada", "answer": "Ada"}])
    Path("predictions.json").write_text('{"0": "Ada"}')
    Path("flags.txt").write_text("--data=data.jsonl\n")
    Path("page.html").write_text("Ada")


@pytest.mark.parametrize(
    "output", ["data.jsonl", "missing/../data.jsonl", "symlink.json", "hardlink.json", "flags.txt"]
)
def test_output_cannot_overwrite_an_input(output):
    Path("symlink.json").symlink_to("data.jsonl")
    Path("hardlink.json").hardlink_to("data.jsonl")
    with pytest.raises(InputError, match=r"would overwrite --(data|flagfile)"):
        run(["predict", "--flagfile", "flags.txt", f"--output={output}"])


@pytest.mark.parametrize("target", ["data.jsonl", "predictions.json"])
def test_report_cannot_overwrite_an_input_through_a_link(target):
    Path("r.html").symlink_to(target)
    with pytest.raises(InputError, match="would overwrite"):
        run(["evaluate", "--data=data.jsonl", "--predictions=predictions.json", "--report=r.html"])


def test_figure_cannot_overwrite_the_context_file():
    with pytest.raises(InputError, match="would overwrite --context_file"):
        run(["explain", "--question=Who?", "--context_file=page.html", "--output=x/../page.html"])


@pytest.mark.parametrize(
    "output",
    [
        "run/preset.json",
        "run/weights-0.npz",
        "run/config.json",
        "run/missing/../checkpoint.npz",
        "new-run/config.json",
        "export/1/saved_model.pb",
        "export/1/variables/variables.index",
        "link.json",
    ],
)
def test_output_cannot_overwrite_any_model_file(output):
    for name in ("run/preset.json", "run/config.json", "export/1/saved_model.pb"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    Path("new-run").mkdir()
    Path("new-run/config.json").write_text('{"format_version": 1}')
    Path("link.json").symlink_to("run/preset.json")
    with pytest.raises(InputError, match="would overwrite a model's file"):
        run(["predict", "--data=data.jsonl", f"--output={output}"])


def test_output_can_overwrite_predictions_in_a_model_directory(tiny_preset):
    shutil.copytree(tiny_preset, "run")
    Path("run/answers.json").write_text("{}")
    run(["predict", "--model=run", "--data=data.jsonl", "--output=run/answers.json"])
    assert json.loads(Path("run/answers.json").read_text()) == {"0": "Ada"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["evaluate", "--data=a.csv", "--data", "data.jsonl", "--predictions=predictions.json"],
        ["evaluate", "--data=data.jsonl", "--predictions=a", "--predictions=predictions.json"],
        ["train", "--train_data=a.csv", "--init_from=a", "--init_from=b", "--output_dir=run"],
        ["explain", "--question=Who?", "--context=a", "--context=b", "--output=a.png"],
    ],
)
def test_repeated_single_input_raises_input_error(arguments):
    with pytest.raises(InputError, match=r"takes one \w+; received 2"):
        run(arguments)


def test_overriding_a_flagfile_is_logged(caplog):
    run(
        [
            "evaluate",
            "--flagfile=flags.txt",
            "--data=./data.jsonl",
            "--predictions=predictions.json",
        ]
    )
    assert "--data is repeated; using only ./data.jsonl" in caplog.text
