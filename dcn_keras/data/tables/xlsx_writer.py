"""Excel output."""

import contextlib
import datetime
import decimal
import re
from pathlib import Path
from typing import Any

from absl import logging

from dcn_keras.data.tables.cells import format_cell, is_formula
from dcn_keras.data.tables.spool import RowSpool
from dcn_keras.errors import InputError
from dcn_keras.utils.atomic_io import open_atomically

# Excel's limits.
_MAX_ROWS = 1_048_576
_MAX_CELL_LENGTH = 32_767
_MAX_EXACT_NUMBER = 10**15
_INVALID_XML_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_xlsx(path: Path, spool: RowSpool) -> None:
    """Writes one sheet with a header, in which no cell is a formula."""
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.freeze_panes = "A2"
    with open_atomically(path, "wb") as file:
        with contextlib.closing(sheet):  # Otherwise an error leaves its XML stream open.
            truncated_count = _append_rows(sheet, spool)
        workbook.save(file)
    if truncated_count:
        logging.warning(
            "%s: truncated %d cells to %d characters.", path, truncated_count, _MAX_CELL_LENGTH
        )


def _append_rows(sheet: Any, spool: RowSpool) -> int:
    """Returns the number of cells that openpyxl truncated."""
    from openpyxl.cell import WriteOnlyCell

    truncated_count = 0
    for row_number, row in enumerate(spool.iterate_with_header(), 1):
        if row_number > _MAX_ROWS:
            raise InputError(f"The table would exceed Excel's {_MAX_ROWS:,} rows. Write a .csv.")
        values = [_convert_value(value) for value in row]
        truncated_count += sum(isinstance(v, str) and len(v) > _MAX_CELL_LENGTH for v in values)
        cells = [WriteOnlyCell(sheet, value) for value in values]
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # openpyxl infers formulas and error codes from text.
            if is_formula(cell.value):
                cell.quotePrefix = True  # It also stays text after an edit.
        sheet.append(cells)
    return truncated_count


def _convert_value(value: Any) -> Any:
    """Returns a number or a date that Excel can represent, or else text, or None."""
    is_number = isinstance(value, int | float | decimal.Decimal)
    if is_number and -_MAX_EXACT_NUMBER < value < _MAX_EXACT_NUMBER:
        return value
    is_temporal = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    if is_temporal and getattr(value, "tzinfo", None) is None:
        return value
    return _INVALID_XML_CHARACTERS.sub(" ", format_cell(value)) or None
