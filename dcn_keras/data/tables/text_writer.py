"""CSV, TSV and JSON Lines output, plain or gzipped."""

import contextlib
import csv
import gzip
import json
import numbers
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from dcn_keras.data.file_io import get_extension, is_gzipped
from dcn_keras.data.tables.cells import format_cell, is_formula
from dcn_keras.data.tables.spool import RowSpool, TableRow
from dcn_keras.data.values import convert_to_python
from dcn_keras.utils.atomic_io import open_atomically


@contextlib.contextmanager
def open_text_output(path: Path) -> Iterator[IO[str]]:
    """Opens `path` for an atomic write of UTF-8 text, which is compressed if it ends in .gz."""
    if is_gzipped(path):
        with open_atomically(path, "wb") as file, gzip.open(file, "wt", encoding="utf-8") as text:
            yield text
    else:
        with open_atomically(path) as file:
            yield file


def write_json_lines(path: Path, rows: Iterable[TableRow]) -> None:
    """Writes each row as an object. NaN becomes null, and other types that JSON lacks, text."""
    with open_text_output(path) as file:
        for row in rows:
            values = {name: convert_to_python(value) for name, value in row.items()}
            file.write(json.dumps(values, default=format_cell) + "\n")


def write_csv(path: Path, spool: RowSpool) -> None:
    """Writes a header and the rows, with an apostrophe before text that would be a formula."""
    with open_text_output(path) as file:
        writer = csv.writer(file, "excel-tab" if get_extension(path) == ".tsv" else "excel")
        writer.writerows(map(_escape_cell, row) for row in spool.iterate_with_header())


def _escape_cell(value: Any) -> str:
    text = format_cell(value)
    return f"'{text}" if is_formula(text) and not isinstance(value, numbers.Number) else text
