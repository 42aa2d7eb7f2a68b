import json

import pytest
from data.samples import CASE_FILES, format_json_lines

from dcn_keras import InputError
from dcn_keras.data import Record
from dcn_keras.data.predictions import Prediction, read_predictions, write_predictions

HUGGING_FACE_ROWS = [
    {"id": 7, "prediction_text": "Oslo", "no_answer_probability": 0.1},
    {"id": "b", "prediction_text": ""},
]


def create_prediction(id_, text, cells=()):
    return Prediction(Record(id_, "Who?", "Ada"), {"answer": text}, cells)


def test_input_columns_cannot_shadow_a_predictions_fields(tmp_path):
    cells = ("_id", "x"), ("id", 7), ("prediction_text", "old"), ("n", 1), ("n", 2), ("", "")
    write_predictions(tmp_path / "p.jsonl", [create_prediction("7", "Ada", cells)])
    assert read_predictions(tmp_path / "p.jsonl") == {"7": "Ada"}
    names = ["id", "answer", "input__id", "input_prediction_text", "n", "input_n"]
    assert list(json.loads((tmp_path / "p.jsonl").read_text())) == names


def test_reading_a_table_raises_input_error(tmp_path):
    write_predictions(tmp_path / "p.csv", [create_prediction("7", "Ada")])
    with pytest.raises(InputError, match="must be JSON or JSON Lines"):
        read_predictions(tmp_path / "p.csv")


@pytest.mark.parametrize("name", ["p.json", "p.jsonl", "p.json.gz"])
def test_predictions_round_trip_and_survive_an_interrupted_write(tmp_path, name):
    answers = {"data": 'Zoë "1"', "id": "", "7": "a\nb"}
    write_predictions(tmp_path / name, map(create_prediction, answers, answers.values()))

    def generate_until_interrupted():
        yield create_prediction("other", "x")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_predictions(tmp_path / name, generate_until_interrupted())
    assert read_predictions(tmp_path / name) == answers
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["p.json", "p.jsonl"])
@pytest.mark.parametrize("serialize", [json.dumps, format_json_lines])
def test_hugging_face_predictions_are_read(tmp_path, name, serialize):
    (tmp_path / name).write_text(serialize(HUGGING_FACE_ROWS))
    assert read_predictions(tmp_path / name) == {"7": "Oslo", "b": ""}


def test_conflicting_lines_raise_input_error():
    with pytest.raises(InputError, match="line 3: id 0 has two different predictions"):
        read_predictions(CASE_FILES / "duplicate-predictions.jsonl")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": "x", "a": "y"}', "id a has two different predictions"),
        ('{"a": null}', "id a must be text"),
        ('[{"answer": "x"}]', "id is missing"),
        ('["x"]', "expected an object"),
        ("[" * 1_000_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_predictions_raise_input_error(tmp_path, content, message):
    (tmp_path / "p.json").write_text(content)
    with pytest.raises(InputError, match=f"p.json.*{message}"):
        read_predictions(tmp_path / "p.json")
