import csv
import datetime
import decimal
import functools

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from dcn_keras import InputError
from dcn_keras.data.tables import spool, write_table, xlsx_writer

READERS = {
    "t.csv": pd.read_csv,
    "t.tsv.gz": functools.partial(pd.read_csv, sep="\t"),
    "t.jsonl": functools.partial(pd.read_json, lines=True),
    "t.xlsx": pd.read_excel,
    "t.parquet": pd.read_parquet,
}
FORMULAS = ["=1+1", "+1 415 555", "-2+3", "@SUM(A1)", " =1+1", "\t=1"]


@pytest.fixture(autouse=True)
def _use_small_batches(monkeypatch):
    monkeypatch.setattr(spool, "_BATCH_SIZE", 1)


@pytest.mark.parametrize("name", READERS)
def test_table_round_trips_and_survives_an_interrupted_write(tmp_path, name):
    rows = [{"text": None, "score": 0}, {"text": 'Zoë, "1"\n2', "score": -0.5, "late": "x"}]
    write_table(tmp_path / name, rows)

    def generate_until_interrupted():
        yield from [{"text": "other"}] * 3
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_table(tmp_path / name, generate_until_interrupted())
    pd.testing.assert_frame_equal(READERS[name](tmp_path / name), pd.DataFrame(rows))
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_csv_escapes_formulas_but_not_numbers(tmp_path):
    write_table(tmp_path / "t.csv", [{"=name": value} for value in [*FORMULAS, "-3.5", -1e-9]])
    with (tmp_path / "t.csv").open(newline="") as file:
        cells = [cell for [cell] in csv.reader(file)]
    assert cells == ["'=name", *(f"'{text}" for text in FORMULAS), "-3.5", "-1e-09"]


def test_xlsx_stores_formulas_as_unchanged_text(tmp_path):
    texts = [*FORMULAS, "#N/A", "007"]
    write_table(tmp_path / "t.xlsx", [{"=name": text} for text in texts])
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(t, "s") for t in ["=name", *texts]]


def test_xlsx_converts_what_excel_cannot_represent(tmp_path, caplog):
    date = datetime.datetime(2020, 1, 2)
    cases = [
        ("a\0b\ud800", "a b\\ud800"),
        (10**18 + 1, "1000000000000000001"),
        (float("nan"), None),
        (date, date),
        (date.replace(tzinfo=datetime.UTC), "2020-01-02 00:00:00+00:00"),
        ({"a": ["é"]}, '{"a": ["é"]}'),
        ("x" * 40_000, "x" * 32_767),
    ]
    write_table(tmp_path / "t.xlsx", [{"id": 1, "value": value} for value, _ in cases])
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["B"][1:]
    assert [cell.value for cell in cells] == [expected for _, expected in cases]
    assert "truncated 1 cells" in caplog.text


def test_xlsx_rejects_too_many_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx_writer, "_MAX_ROWS", 2)
    with pytest.raises(InputError, match="exceed Excel's 2 rows"):
        write_table(tmp_path / "t.xlsx", [{"a": 1}] * 2)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, "a", None], ["1", "a", None]),
        ([2**60 + 1, 0.5], [2.0**60, 0.5]),
        ([2**70], [str(2**70)]),
        ([{}, {}], ["{}", "{}"]),
        ([{"a": 1}, {"b": ["x"]}], [{"a": 1, "b": None}, {"a": None, "b": ["x"]}]),
        ([decimal.Decimal("1.5"), decimal.Decimal("10.25")],) * 2,
        ([datetime.date(2020, 1, 2), None],) * 2,
    ],
)
def test_parquet_column_has_a_type_for_all_batches(tmp_path, values, expected):
    write_table(tmp_path / "t.parquet", [{"value": value} for value in values])
    assert pq.read_table(tmp_path / "t.parquet")["value"].to_pylist() == expected


@pytest.mark.parametrize("name", ["t.json", "t.xlsx.gz", "."])
def test_unsupported_path_raises_input_error(tmp_path, name):
    with pytest.raises(InputError, match="The output must"):
        write_table(tmp_path / name, [])
