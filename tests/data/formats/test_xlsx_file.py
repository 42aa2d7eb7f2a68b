import datetime

import openpyxl
import pandas as pd
import pytest
from data.samples import FLAT_ROWS, ROWS, assert_sample_records, get_answers, load_content

from dcn_keras import InputError
from dcn_keras.data import Label, load_records


def write_answer_cell(path, value, number_format="General"):
    workbook = openpyxl.Workbook()
    workbook.active.append(["question", "context", "answer"])
    workbook.active.append(["What?", "NA rose 5% in 2004.", value])
    workbook.active["C2"].number_format = number_format
    workbook.save(path)
    return path


@pytest.mark.parametrize("rows", [ROWS, FLAT_ROWS], ids=["dict-cells", "flat"])
def test_the_sheet_with_a_header_is_read(tmp_path, rows):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        pd.DataFrame({"notes": ["none"]}).to_excel(writer, sheet_name="Notes")
        pd.DataFrame(rows).to_excel(writer, sheet_name="Data", startrow=2)
    assert_sample_records(load_records(tmp_path / "a.xlsx"))


def test_two_sheets_with_questions_are_an_error(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        for name in ("train", "test"):
            pd.DataFrame(FLAT_ROWS).to_excel(writer, sheet_name=name)
    with pytest.raises(InputError, match="sheets 'train' and 'test'"):
        load_records(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("value", "expected"), [(2004, (Label("2004"),)), ("NA", (Label("NA"),)), (None, ())]
)
def test_answer_cell_is_read_as_displayed(tmp_path, value, expected):
    assert get_answers(load_records(write_answer_cell(tmp_path / "a.xlsx", value))) == [expected]


@pytest.mark.parametrize(
    ("value", "number_format"), [(0.05, "0%"), (datetime.date(2004, 1, 1), "yyyy")]
)
def test_answer_converted_by_excel_is_an_error(tmp_path, value, number_format):
    with pytest.raises(InputError, match=r"a\.xlsx, sheet Sheet, row 2: answer"):
        load_records(write_answer_cell(tmp_path / "a.xlsx", value, number_format))


def test_other_content_raises_input_error(tmp_path):
    with pytest.raises(InputError, match=r"a\.xlsx is not a valid xlsx file"):
        load_content(tmp_path / "a.xlsx", "question,context\n")
