"""CSV and TSV files."""

import collections
import csv
import itertools
from collections.abc import Iterator
from pathlib import Path

from absl import logging

from dcn_keras.data.file_io import open_text
from dcn_keras.data.formats.table import MAX_HEADER_LINE, create_missing_header_error, is_header
from dcn_keras.data.schema import Row, Schema
from dcn_keras.errors import InputError

_DELIMITERS = ",;\t|"


def read_rows(path: Path, schema: Schema) -> Iterator[Row]:
    """Yields the questions of a file whose delimiter is the one that splits its header."""
    csv.field_size_limit(2**31 - 1)
    with open_text(path) as file:
        line_number, delimiter, header = _find_header(file, path, schema)
        for location, cells in _RowSplitter(file, path, line_number + 1, delimiter, header):
            if is_header(cells, schema):  # Files were concatenated.
                header = cells
            elif any(cell.strip() for cell in cells):
                _validate_cell_count(cells, header, location, delimiter)
                yield schema.select_fields(location, header[: len(cells)], cells)


def _find_header(lines: Iterator[str], path: Path, schema: Schema) -> tuple[int, str, list[str]]:
    """Consumes `lines` up to the header, and returns its line number, delimiter and cells."""
    for line_number, line in enumerate(itertools.islice(lines, MAX_HEADER_LINE), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter), [])
            if is_header(cells, schema):
                return line_number, delimiter, cells
    raise create_missing_header_error(f"{path}, line 1", schema)


def _validate_cell_count(
    cells: list[str], header: list[str], location: str, delimiter: str
) -> None:
    """Allows only blank cells after the last named column, as spreadsheets write them."""
    column_count = max(index for index, name in enumerate(header, 1) if name.strip())
    has_overflow = any(cell.strip() for cell in cells[column_count:])
    # An unquoted ", " also shifts cells if the cell that it pushes out is blank.
    is_shifted = len(cells) > len(header) and any(c[:1] == " " for c in cells[1:column_count])
    if len(cells) < column_count or has_overflow or is_shifted:
        raise InputError(
            f"{location}: {len(cells)} cells, but the header names {column_count} columns. "
            f"Quote each cell that holds {delimiter!r}, and give every column a name and a cell."
        )


class _RowSplitter:
    """Yields the location and the cells of each row after the header.

    TSV has two conventions: spreadsheets quote cells as in CSV, and other writers treat `"` as an
    ordinary character. A line that has a cell for each column is read literally if CSV's rules
    reject it, or would merge it with other such lines.
    """

    def __init__(
        self, lines: Iterator[str], path: Path, line_number: int, delimiter: str, header: list[str]
    ) -> None:
        self._lines = lines
        self._path = path
        self._line_number = line_number
        self._delimiter = delimiter
        self._column_count = len(header)
        self._has_padding = len(header) > 1 and header[1].startswith(" ")
        self._lookahead: collections.deque[str] = collections.deque()
        self._has_warned = False

    def __iter__(self) -> Iterator[tuple[str, list[str]]]:
        while True:
            location = f"{self._path}, line {self._line_number}"
            row_lines: list[str] = []
            reader = csv.reader(
                self._read_lines(row_lines),
                delimiter=self._delimiter,
                skipinitialspace=self._has_padding,
                strict=True,
            )
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if not self._is_complete_tsv_row(row_lines[0]):
                    raise InputError(
                        f"{location}: a quote is misplaced or unclosed ({error})."
                    ) from None
                cells = self._split_first_line(row_lines, location)
            else:
                is_merged = len(row_lines) > 1 or len(cells) < self._column_count
                filled_lines = [line for line in row_lines if line.strip()]
                if is_merged and filled_lines and all(map(self._is_complete_tsv_row, filled_lines)):
                    cells = self._split_first_line(row_lines, location)
            self._line_number += len(row_lines)
            yield location, cells

    def _read_lines(self, consumed_lines: list[str]) -> Iterator[str]:
        while line := self._lookahead.popleft() if self._lookahead else next(self._lines, ""):
            consumed_lines.append(line)
            yield line

    def _is_complete_tsv_row(self, line: str) -> bool:
        return self._delimiter == "\t" and line.count("\t") + 1 == self._column_count

    def _split_first_line(self, row_lines: list[str], location: str) -> list[str]:
        """Splits the first line at tabs, and moves the other lines back to the input."""
        if not self._has_warned:
            logging.warning("%s: reading quotes as text, with one row on each line.", location)
            self._has_warned = True
        while len(row_lines) > 1:
            self._lookahead.appendleft(row_lines.pop())
        return row_lines[0].rstrip("\r\n").split("\t")
