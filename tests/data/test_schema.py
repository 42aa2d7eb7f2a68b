import pandas as pd
import pytest
from data.samples import FLAT_ROWS, assert_sample_records

from dcn_keras import InputError
from dcn_keras.data import Label, load_records

COLUMNS = {
    "id": "#",
    "question": "query",
    "context": "data",
    "answer": "gold",
    "answer_start": "at",
}
WRITERS = {
    "a.csv": pd.DataFrame.to_csv,
    "a.xlsx": pd.DataFrame.to_excel,
    "a.parquet": pd.DataFrame.to_parquet,
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_named_columns_replace_the_default_ones(tmp_path, name):
    frame = pd.DataFrame(FLAT_ROWS).rename(columns=COLUMNS).assign(question="x", answers="y")
    WRITERS[name](frame, tmp_path / name)
    assert_sample_records(load_records(tmp_path / name, columns=COLUMNS | {"question": "Query"}))


def test_named_column_loses_its_default_meaning():
    row = {"title": "Who?", "answer": "Oslo won.", "answers": "Oslo"}
    [record] = load_records([row], columns={"question": "title", "context": "answer"})
    assert record == ("0", "Who?", "Oslo won.", (Label("Oslo"),), "")


@pytest.mark.parametrize("field", ["question", "id", "title", "answer", "answer_start", "query"])
def test_missing_column_or_unknown_field_raises_input_error(field):
    with pytest.raises(InputError, match="nonexistent"):
        load_records(FLAT_ROWS, columns={field: "nonexistent"})
