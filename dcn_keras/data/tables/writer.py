"""Selects a table's writer by the extension of its path."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from dcn_keras.data.file_io import get_extension, is_gzipped
from dcn_keras.data.formats.json_file import JSON_LINES_EXTENSIONS
from dcn_keras.data.tables.parquet_writer import write_parquet
from dcn_keras.data.tables.spool import RowSpool, TableRow
from dcn_keras.data.tables.text_writer import write_csv, write_json_lines
from dcn_keras.data.tables.xlsx_writer import write_xlsx
from dcn_keras.errors import InputError

_WRITERS = {".csv": write_csv, ".tsv": write_csv, ".xlsx": write_xlsx, ".parquet": write_parquet}
_TEXT_EXTENSIONS = ".csv", ".tsv", *JSON_LINES_EXTENSIONS
TABLE_EXTENSIONS = tuple(_WRITERS)


def validate_table_path(path: Path) -> None:
    """Raises `InputError` if `write_table` does not accept `path`."""
    if path.is_dir():
        raise InputError(f"The output must be a file; received the directory {path}.")
    extensions = _TEXT_EXTENSIONS if is_gzipped(path) else (*_TEXT_EXTENSIONS, *_WRITERS, "")
    if get_extension(path) not in extensions:
        raise InputError(
            f"The output must end in {', '.join(_TEXT_EXTENSIONS)} (with or without .gz), "
            f".xlsx or .parquet; received {path}."
        )


def write_table(path: Path, rows: Iterable[TableRow]) -> None:
    """Writes `rows` to `path` atomically, without holding them in memory.

    The columns are the keys of all rows, in order of appearance. A path without an extension,
    such as /dev/stdout, gets CSV.
    """
    validate_table_path(path)
    if get_extension(path) in JSON_LINES_EXTENSIONS:
        write_json_lines(path, rows)
        return
    with tempfile.TemporaryFile() as file:
        _WRITERS[get_extension(path) or ".csv"](path, RowSpool(rows, file))
