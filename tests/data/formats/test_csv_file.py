import pandas as pd
import pytest
from data.samples import (
    CASE_FILES,
    FLAT_ROWS,
    ROWS,
    assert_sample_records,
    drop_key,
    format_csv,
    load_content,
)
from hypothesis import given
from hypothesis import strategies as st

from dcn_keras import InputError
from dcn_keras.data import Label, load_records

FILES = {
    "plain.csv": format_csv(),
    "no-ids.csv": format_csv(drop_key("id", FLAT_ROWS)),
    "blank-ids.csv": format_csv([row | {"id": ""} for row in FLAT_ROWS]),
    "semicolons.csv": "\ufeffsep=;\r\n" + format_csv(delimiter=";"),
    "bars.csv": format_csv(delimiter="|", lineterminator="\r"),
    "tabs.tsv": format_csv(delimiter="\t", lineterminator="\n"),
    "header.csv": format_csv(header=["ID", " Question ", "CONTEXT", "Answer Text", "answerStart"]),
    "title.csv": "Questions, 2027,,,\r\n,,,,\r\n" + format_csv() + ",,,,\r\n\r\n",
    "empty-columns.csv": format_csv([row | {"": "", " ": ""} for row in FLAT_ROWS]),
    "repeated-extra-column.csv": format_csv([row | {"x": 1, "X": 2} for row in FLAT_ROWS]),
    "floats.csv": format_csv([r | {"answer_start": float(r["answer_start"])} for r in FLAT_ROWS]),
    "pandas.csv": pd.DataFrame(ROWS).to_csv(),
    "normalized.csv": pd.json_normalize(ROWS).to_csv(),
    "concatenated.csv": (
        format_csv(FLAT_ROWS[:1])
        + "\ufeff"
        + format_csv([dict(reversed(row.items())) for row in FLAT_ROWS[1:]], quoting=1)
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_dialects_give_the_same_records(tmp_path, name):
    assert_sample_records(load_content(tmp_path / name, FILES[name]))


@given(st.text(st.characters(codec="utf-8")).filter(str.strip), st.sampled_from(",;\t"))
def test_any_text_round_trips(tmp_path_factory, text, delimiter):
    content = format_csv([{"question": text, "context": text, "answer": text}], delimiter=delimiter)
    [record] = load_content(tmp_path_factory.getbasetemp() / "any.csv", content)
    assert record[1:4] == (text, text, (Label(text),))


def test_cell_length_is_unlimited(tmp_path):
    context = "word " * 200_000
    [record] = load_content(tmp_path / "a.csv", format_csv([FLAT_ROWS[0] | {"context": context}]))
    assert record.context == context


def test_repeated_header_is_not_a_question():
    records = load_records(CASE_FILES / "concatenated.csv")
    assert [record.question for record in records] == ["Who won?", "Who lost?"]


def test_unquoted_tsv_has_one_question_on_each_line(caplog):
    assert [record.context for record in load_records(CASE_FILES / "unquoted.tsv")] == [
        '"We will win, said Mira Holt.',
        "Oslo won it.",
        'The screen is 27"',
    ]
    assert "line 2: reading quotes as text" in caplog.text


@pytest.mark.parametrize("context", ['"Go," she said.', '"Go on.', 'A 27" screen.'])
def test_unquoted_tsv_keeps_quotes(tmp_path, context):
    records = load_content(tmp_path / "a.tsv", f"question\tcontext\nA?\t{context}\n\nB?\tb\n")
    assert [record.context for record in records] == [context, "b"]


def test_text_in_an_unnamed_last_column_is_an_error():
    with pytest.raises(InputError, match=r"shifted-cell\.csv, line 2: 3 cells"):
        load_records(CASE_FILES / "shifted-cell.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (format_csv([FLAT_ROWS[0], FLAT_ROWS[1] | {"answer_start": "x"}]), "line 4: answer_start"),
        ("question,context,answer\nWho?,Ada, of Lima,Ada\n", "line 2: 4 cells"),
        ("question,context,answer\nWho?,Ada, of Lima,\n", "line 2: 4 cells"),
        ("question,context,answer\nWho?,Ada\n", "line 2: 2 cells"),
        ('question,context,answer\nWho?,"Ada,Ada\n', "line 2: a quote"),
        ('question\tcontext\nA?\t"a\nB?\tb\nC?\n', "line 4: 1 cells"),
        ("query,text\nWho?,Ada\n", "no header with the columns question and context"),
        ("question,context,Context\nWho?,a,b\n", "'context' and 'Context' all name context"),
    ],
    ids=lambda value: value[:30],
)
def test_error_names_the_file_and_the_line(tmp_path, content, message):
    with pytest.raises(InputError, match=f"a.csv.*{message}"):
        load_content(tmp_path / "a.csv", content)
