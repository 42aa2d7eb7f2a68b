import json

import pytest
from document_samples import create_pdf
from support import assert_same_answers

from dcn_keras import InputError, load_documents
from dcn_keras.cli import ask
from dcn_keras.cli.main import run

QUESTIONS = ["Who built the mill?", "Where is the mill?"]


@pytest.fixture
def run_ask(tiny, tmp_path, monkeypatch, capsys):
    """Returns a function that runs `dcn ask` in a directory of documents."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ask, "load_model", lambda _: tiny)
    pdf = create_pdf([], [(50, 700, "Ada built the mill in Oslo in 1902.")])
    (tmp_path / "mill\x1b.pdf").write_bytes(pdf)
    (tmp_path / "empty.txt").touch()

    def run_command(*arguments, question_count=1, threshold=1):
        questions = [f"--question={question}" for question in QUESTIONS[:question_count]]
        run(["ask", *questions, f"--no_answer_threshold={threshold}", *arguments])
        return tuple(capsys.readouterr())

    return run_command


def test_answer_goes_to_stdout_and_its_source_to_stderr(run_ask, caplog):
    assert run_ask("--documents=.") == ("Ada\n", "  in mill .pdf, page 2\n")
    assert caplog.messages == ["Skipped 1 file: empty.txt (empty)."]


def test_repeated_question_labels_each_answer(run_ask, tiny):
    expected = tiny.answer(QUESTIONS, load_documents("."), no_answer_threshold=1)
    lines = [f"{q}\t{answer.answer}" for q, answer in zip(QUESTIONS, expected, strict=True)]
    assert run_ask("--documents=.", question_count=2)[0].splitlines() == lines
    objects = json.loads(run_ask("--documents=.", "--json", question_count=2)[0])
    assert [value.pop("question") for value in objects] == QUESTIONS
    assert_same_answers(objects, expected)


def test_abstention_prints_a_message_and_no_answer(run_ask):
    stdout, stderr = run_ask("--documents=.", "--top_k=3", threshold=0)
    assert stdout == "\n"
    assert stderr.startswith("No answer found for 'Who built the mill?'")
    [answer] = json.loads(run_ask("--documents=.", "--json", threshold=0)[0])
    assert (answer["answer"], answer["source"]) == ("", None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--documents=.", "--context=a"], "Pass either"),
        (["--documents=.", "--documents=missing"], "no file or directory 'missing'"),
        (["--documents=empty.txt"], "No document could be read"),
    ],
)
def test_invalid_documents_are_rejected(run_ask, arguments, message):
    with pytest.raises(InputError, match=message):
        run_ask(*arguments)
