import subprocess
import sys

import pytest
from data.samples import CASE_FILES, FLAT_ROWS, ROWS, load_content
from hypothesis import given
from hypothesis import strategies as st
from support import convert_to_squad, write_json_lines

from dcn_keras import InputError
from dcn_keras.data import Label, load_records, stream_records
from dcn_keras.data.sources import iterate_rows


def test_repeated_id_is_one_question_with_several_answers():
    rows = [FLAT_ROWS[0], FLAT_ROWS[1], FLAT_ROWS[0] | {"answer": "Zoë said"}]
    assert load_records(rows)[0].answers == (Label("Zoë", 2), Label("Zoë said", 2))
    assert [record.id for record in stream_records(rows)] == ["0", "1"]
    assert [record.id for record in iterate_rows(rows)] == ["0", "1", "0"]


def test_blank_id_gets_an_unused_id():
    records = load_records(CASE_FILES / "blank-id.csv")
    assert [(r.id, r.question) for r in records] == [("1", "A?"), ("2", "B?"), ("auto-2", "C?")]


@given(st.permutations(["", "", "", "0", "1", "3", "auto-1"]))
def test_generated_ids_never_collide(ids):
    rows = [{"id": id_, "question": "Who?", "context": "Ada"} for id_ in ids]
    loaded_ids = [record.id for record in load_records(rows)]
    assert len(set(loaded_ids)) == len(ids)
    assert all(given in ("", loaded) for given, loaded in zip(ids, loaded_ids, strict=True))
    assert [record.id for record in stream_records(rows)] == loaded_ids


@pytest.mark.parametrize("read", [stream_records, iterate_rows])
def test_prediction_readers_ignore_label_fields(read):
    row = FLAT_ROWS[0] | {"answer": {"a": 1}, "Answer": 2, "answer_start": "x", "is_impossible": 7}
    assert [record.answers for record in read([row])] == [None]


def test_iterate_rows_yields_every_question_of_a_squad_dict():
    assert [record.id for record in iterate_rows(convert_to_squad(ROWS))] == ["0", "1", "2"]


@pytest.mark.parametrize("row", [ROWS[0], {"question": "Who?", "context": "Ada"}])
def test_stream_records_does_not_read_ahead(tmp_path, row):
    path = write_json_lines(tmp_path / "a.jsonl", [row, "an invalid row"])
    assert next(stream_records(path)).id == "0"


def test_long_answers_are_read_whole():
    records = load_records(CASE_FILES / "long-answer.jsonl")
    assert [record.span for record in records] == [(50, 395), (44, 389)]


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.jsonl", "holds no questions"), ("a.txt", "must end in"), ("a.xlsx.gz", "must end in")],
)
def test_empty_or_unsupported_file_raises_input_error(tmp_path, name, message):
    with pytest.raises(InputError, match=f"{name} {message}"):
        load_content(tmp_path / name, "\n")


def test_import_loads_no_large_library():
    program = "import sys, dcn_keras.data; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"tensorflow", "keras", "pandas", "pyarrow", "openpyxl"} & set(modules)
