import pandas as pd
import pytest

from dcn_keras import Document, InputError

FIELDS = {"builder": "Who built the mill?", "city": "Where is the mill?"}
TEXTS = {"a": "Ada built the mill in Oslo in 1910.", "b": "Jun built the mill in Lima in 1920."}
COLUMNS = ["source", "builder", "builder_score", "city", "city_score"]


def test_extract_returns_each_documents_answers(tiny):
    frame = tiny.extract(TEXTS, FIELDS, no_answer_threshold=1)
    assert list(frame.columns) == COLUMNS
    assert list(frame["source"]) == list(TEXTS)
    for name, question in FIELDS.items():
        expected = tiny.answer([question] * 2, list(TEXTS.values()), no_answer_threshold=1)
        assert list(frame[name]) == [answer.answer for answer in expected]
        assert list(frame[f"{name}_score"]) == pytest.approx([a.score for a in expected], abs=1e-4)


def test_extract_accepts_texts_documents_and_paths(tiny, tmp_path):
    for name, text in TEXTS.items():
        (tmp_path / f"{name}.txt").write_text(text)
    expected = tiny.extract(TEXTS, FIELDS).drop(columns="source")
    for documents in (pd.Series(TEXTS), map(Document, TEXTS.values()), str(tmp_path)):
        frame = tiny.extract(documents, FIELDS)
        pd.testing.assert_frame_equal(frame.drop(columns="source"), expected)
    assert list(tiny.extract([], FIELDS).columns) == COLUMNS


def test_absent_field_is_missing_with_score_zero(tiny):
    frame = tiny.extract({"blank": " ", **TEXTS}, FIELDS, no_answer_threshold=0)
    assert list(frame["city"].isna()) == [True] * 3
    assert list(frame["city_score"]) == [0] * 3


def test_default_threshold_ignores_the_stored_one(tiny, monkeypatch):
    expected = tiny.extract(TEXTS, FIELDS, no_answer_threshold=0.5)
    monkeypatch.setattr(tiny.model, "no_answer_threshold", 0.0)
    assert expected["city"].notna().any()
    pd.testing.assert_frame_equal(tiny.extract(TEXTS, FIELDS), expected)


@pytest.mark.parametrize(
    ("documents", "fields", "message"),
    [
        (TEXTS, {}, "one or more names"),
        (TEXTS, ["Who?"], "one or more names"),
        (TEXTS, {"a": " "}, "needs a name and a question"),
        (TEXTS, {"source": "Who?"}, "repeats the column 'source'"),
        (TEXTS, {"a_score": "Who?", "a": "Who?"}, "repeats the column 'a_score'"),
        (pd.DataFrame({"text": ["Ada"]}), FIELDS, "received DataFrame"),
        ([None], FIELDS, "must be text"),
    ],
)
def test_invalid_arguments_raise_input_error(tiny, documents, fields, message):
    with pytest.raises(InputError, match=message):
        tiny.extract(documents, fields)
