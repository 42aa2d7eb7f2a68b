import numpy as np
import pytest
from data.samples import CASE_FILES, get_answers
from hypothesis import given
from hypothesis import strategies as st

from dcn_keras import InputError
from dcn_keras.data import Label, load_records
from dcn_keras.data.predictions import read_predictions
from dcn_keras.evaluation import score


def parse_answers(context="Oslo won in 2004.", **fields):
    return load_records([{"question": "Who?", "context": context, **fields}])[0].answers


@pytest.mark.parametrize(
    ("name", "starts"),
    [("array-cell", (None, None)), ("array-dict-cell", (36, 33)), ("array-columns", (36, 33))],
)
def test_numpy_array_cell_holds_several_answers(name, starts):
    records = load_records(CASE_FILES / f"{name}.csv")
    assert records[0].answers == tuple(map(Label, ("Ada Lindqvist", "by Ada Lindqvist"), starts))
    assert score(records, read_predictions(CASE_FILES / "ferry-predictions.json"))["f1"] == 100


@given(
    st.lists(
        st.tuples(st.text("a '\"\\\n,[]#東", min_size=1).filter(str.strip), st.integers(0, 9999)),
        min_size=1,
    ),
    st.sampled_from([str, repr, lambda array: repr(list(array)), lambda a: repr(a.tolist())]),
)
def test_any_printed_array_round_trips(labels, format_array):
    texts, starts = zip(*labels, strict=True)
    cells = {"text": np.array(texts, object), "answer_start": np.array(starts, np.int32)}
    if format_array is repr:
        assert parse_answers(answers=repr(cells)) == tuple(labels)
    else:
        answers, answer_start = map(format_array, cells.values())
        assert parse_answers(answers=answers, answer_start=answer_start) == tuple(labels)


def test_printed_array_of_dicts_holds_several_answers():
    cell = str(np.array([{"text": "Oslo", "answer_start": 0}, {"text": "won", "answer_start": 5}]))
    assert parse_answers(answers=cell) == (Label("Oslo", 0), Label("won", 5))


def test_text_that_begins_with_a_bracket_is_one_label():
    assert get_answers(load_records(CASE_FILES / "bracket-answer.csv")) == [(Label("[1] Oslo"),)]
    assert parse_answers("See [1].", answer="[1]") == (Label("[1]"),)


@pytest.mark.parametrize("cell", ["['Oslo', 'Li", "[" * 200_000 + "'a'"], ids=["cut", "deep"])
def test_malformed_list_cell_raises_input_error(cell):
    with pytest.raises(InputError, match=r"record 0: .*(malformed list|nested too deeply)"):
        parse_answers(answers=cell)


def test_json_number_is_the_label_as_written():
    records = load_records(CASE_FILES / "numeric-answer.jsonl")
    assert get_answers(records) == [(Label("3.50"),), (Label("2.0"),)]


def test_float_from_pandas_matches_the_integer_in_the_context():
    assert parse_answers(answer=2004.0) == (Label("2004"),)


def test_blank_answer_column_does_not_hide_another():
    assert get_answers(load_records(CASE_FILES / "two-answer-columns.csv")) == [(Label("Oslo"),)]


def test_answer_columns_must_share_an_answer():
    assert parse_answers(answer="won", answers=["Oslo", "won"]) == (Label("Oslo"), Label("won"))
    with pytest.raises(InputError, match="'answers' and 'answer' hold different answers"):
        parse_answers(answers=["Oslo"], answer="Lima")


@pytest.mark.parametrize(
    "fields",
    [{"answers": []}, {"answers": "[]"}, {"answer": " "}, {"answer": np.nan}, {"is_impossible": 1}],
)
def test_unanswerable_differs_from_unlabelled(fields):
    assert (parse_answers(**fields), parse_answers()) == ((), None)


def test_unknown_is_impossible_value_raises_input_error():
    with pytest.raises(InputError, match="is_impossible must be true or false; received 'WAHR'"):
        parse_answers(answer="Oslo", is_impossible="WAHR")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (" 12 ", 12),
        ("12.0", 12),
        ("1.2E+01", 12),
        (np.float32(12), 12),
        ("", None),
        (-1, None),
        ("NA", None),
    ],
)
def test_offset_is_an_integer_or_missing(value, expected):
    assert parse_answers(answer="Oslo", answer_start=value) == (Label("Oslo", expected),)


@pytest.mark.parametrize("value", ["12.000", "1,234", "1 234", "1.25E+01", 12.5, -2])
def test_ambiguous_offset_raises_input_error(value):
    with pytest.raises(InputError, match=r"record 0: answer_start must be .*integer"):
        parse_answers(answer="Oslo", answer_start=value)
