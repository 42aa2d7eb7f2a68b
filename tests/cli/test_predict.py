import json

import pandas as pd
import pytest
from support import convert_to_squad

from dcn_keras.cli import predict
from dcn_keras.cli.main import run

ANSWER_COLUMNS = ["answer", "start", "end", "score", "no_answer_score"]


@pytest.fixture(autouse=True)
def _use_loaded_model(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(predict, "load_model", lambda _: tiny)


@pytest.fixture
def tickets(rows):
    frame = pd.DataFrame(rows[:5])[["id", "question", "context"]]
    frame = frame.rename(columns={"question": "query"}).assign(team=range(5), answer="Ada")
    frame.to_parquet("tickets.parquet")
    return frame


@pytest.mark.parametrize(
    ("name", "read"),
    [("a.csv", pd.read_csv), ("a.xlsx", pd.read_excel), ("a.parquet", pd.read_parquet)],
)
def test_table_has_the_inputs_columns_and_the_answers(tiny, rows, tickets, name, read):
    run(["predict", "--data=tickets.parquet", "--question_column=query", f"--output={name}"])
    answers = pd.DataFrame([answer.span_fields() for answer in tiny.answer(rows[:5])])
    expected = tickets.rename(columns={"answer": "input_answer"}).join(answers)
    pd.testing.assert_frame_equal(read(name), expected, check_dtype=False)


def test_json_lines_add_only_the_other_columns(tickets, tmp_path):
    run(["predict", "--data=tickets.parquet", "--question_column=query", "--output=a.jsonl"])
    lines = list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines()))
    assert list(lines[0]) == ["id", *ANSWER_COLUMNS, "team"]
    assert [line["team"] for line in lines] == list(tickets["team"])


def test_nested_input_gives_the_question_and_the_context(rows, tmp_path):
    (tmp_path / "squad.json").write_text(json.dumps(convert_to_squad(rows[:2])))
    run(["predict", "--data=squad.json", "--output=a.csv"])
    table = pd.read_csv("a.csv")
    assert list(table.columns) == ["id", "question", "context", *ANSWER_COLUMNS]
    assert list(table["context"]) == [row["context"] for row in rows[:2]]
