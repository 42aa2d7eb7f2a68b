from pathlib import Path

import pandas as pd
import pytest

from dcn_keras import InputError
from dcn_keras.cli import extract
from dcn_keras.cli.main import run

TEXT = "Ada built the mill in Oslo in 1910."


@pytest.fixture(autouse=True)
def _create_documents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("=1+1.txt").write_text(TEXT)
    Path("notes").write_text(TEXT)
    Path("empty.txt").touch()


def test_extract_writes_a_row_for_each_readable_file(tiny, monkeypatch, caplog):
    monkeypatch.setattr(extract, "load_model", lambda _: tiny)
    question = "Who built the mill = a=b?"
    arguments = ["extract", "--documents=.", f"--field=builder={question}", "--output=out.csv"]
    run([*arguments, "--no_answer_threshold=1"])
    answer = tiny.answer(question, TEXT, no_answer_threshold=1)
    assert pd.read_csv("out.csv", dtype={"builder": str}).to_dict("list") == {
        "source": ["'=1+1.txt", "notes"],
        "builder": [answer.answer] * 2,
        "builder_score": pytest.approx([answer.score] * 2, abs=1e-4),
    }

    run([*arguments, "--no_answer_threshold=0"])
    assert Path("out.csv").read_text().splitlines()[1:] == ["'=1+1.txt,,0.0", "notes,,0.0"]
    assert caplog.text.count("Skipped 1 file: empty.txt") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--field=Who?", "--output=a.csv"], "must be NAME=QUESTION"),
        (["--field=a=Who?", "--field=a=When?", "--output=a.csv"], "repeats the name 'a'"),
        (["--field=source=Who?", "--output=a.csv"], "repeats the column"),
        (["--field=a=Who?", "--output=a.txt"], "must end in"),
        (["--field=a=Who?", "--output=notes"], "would overwrite a file in --documents"),
        (["--field=a=Who?", "--output=link.csv"], "would overwrite a file in --documents"),
        (["--field=a=Who?", "--output=preset.json"], "would overwrite a model's file"),
    ],
)
def test_invalid_flags_raise_input_error(arguments, message):
    Path("link.csv").symlink_to("=1+1.txt")
    with pytest.raises(InputError, match=message):
        run(["extract", "--documents=.", *arguments])
