import json
from pathlib import Path

import pytest

from dcn_keras import InputError
from dcn_keras.cli import ask
from dcn_keras.cli.main import run


def test_ask_answers_from_an_index_without_its_files(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ask, "load_model", lambda _: tiny)
    Path("a.txt").write_text(text := "Ada built the mill in Oslo in 1910.")
    run(["index", "--documents=a.txt", "--output_dir=index"])
    assert json.loads(capsys.readouterr().out)["documents"] == 1
    Path("a.txt").unlink()

    questions = "--question=Who built the mill?", '--question="zeppelin" NEAR *'
    run(["ask", "--index=index", *questions, "--json", "--no_answer_threshold=1"])
    captured = capsys.readouterr()
    found, absent = json.loads(captured.out)
    assert (found["source"], found["page"], found["passage"]) == ("a.txt", None, text)
    assert found["answer"] == text[found["start"] : found["end"]] != ""
    assert (absent["answer"], absent["source"]) == ("", None)
    assert captured.err.count("No answer found") == 1


def test_ask_rejects_a_directory_without_an_index(tmp_path):
    with pytest.raises(InputError, match="There is no index"):
        run(["ask", f"--index={tmp_path}", "--question=Who?"])
