"""Excel workbooks."""

import contextlib
import itertools
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dcn_keras.data.file_io import translate_read_errors
from dcn_keras.data.formats.table import MAX_HEADER_LINE, create_missing_header_error, is_header
from dcn_keras.data.schema import Row, Schema
from dcn_keras.data.values import FormattedNumber
from dcn_keras.errors import InputError

_PLAIN_NUMBER_FORMATS = "General", "0", "@"
# What openpyxl raises for a damaged archive. XML parse errors are `SyntaxError`s.
_FORMAT_ERRORS = zipfile.BadZipFile, zlib.error, LookupError, SyntaxError, TypeError, ValueError


def read_rows(path: Path, schema: Schema) -> Iterator[Row]:
    """Yields the questions of the one visible sheet that has a header."""
    sheets = {
        title: rows
        for title, rows in _read_sheets(path).items()
        if any(is_header(cells, schema) for cells in rows[:MAX_HEADER_LINE])
    }
    if not sheets:
        raise create_missing_header_error(str(path), schema)
    if len(sheets) > 1:
        raise InputError(
            f"{path} has questions in the sheets {' and '.join(map(repr, sheets))}. "
            "Hide or remove all but one."
        )
    [(title, rows)] = sheets.items()
    header: list[Any] = []
    for row_number, cells in enumerate(rows, 1):
        if is_header(cells, schema):
            header = cells
        elif header and any(str(cell).strip() for cell in cells):
            values = list(
                itertools.islice(itertools.chain(cells, itertools.repeat("")), len(header))
            )
            yield schema.select_fields(f"{path}, sheet {title}, row {row_number}", header, values)


def _read_sheets(path: Path) -> dict[str, list[list[Any]]]:
    """Returns the cell values of each visible sheet, by its title."""
    import openpyxl

    sheets = {}
    # openpyxl warns of features that it would drop when saving.
    with translate_read_errors(path), warnings.catch_warnings(action="ignore"):
        try:
            workbook = openpyxl.load_workbook(path, read_only=True, data_only=True)
            with contextlib.closing(workbook):
                for sheet in workbook.worksheets:
                    if sheet.sheet_state == "visible":
                        sheet.reset_dimensions()  # Some writers store a wrong size.
                        sheets[sheet.title] = [list(map(_get_value, row)) for row in sheet.rows]
        except _FORMAT_ERRORS as error:
            raise InputError(f"{path} is not a valid xlsx file: {error}.") from None
    return sheets


def _get_value(cell: Any) -> Any:
    if cell.value is None:
        return ""
    if isinstance(cell.value, str):
        return cell.value.replace("_x000D_", "\r")  # openpyxl leaves Excel's escape in place.
    if cell.data_type == "n" and cell.number_format not in _PLAIN_NUMBER_FORMATS:
        return FormattedNumber(cell.value)
    return cell.value
