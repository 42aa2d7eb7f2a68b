"""Records from a file, a TFDS split or an in-memory source."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dcn_keras.data.file_io import get_extension, is_gzipped
from dcn_keras.data.formats import csv_file, json_file, objects, parquet_file, tfds, xlsx_file
from dcn_keras.data.records import Record
from dcn_keras.data.rows import parse_record
from dcn_keras.data.schema import Cells, Row, Schema
from dcn_keras.errors import InputError

Source = Any
Columns = Mapping[str, str] | None

_TEXT_READERS = {
    **dict.fromkeys((".json", *json_file.JSON_LINES_EXTENSIONS), json_file.read_rows),
    **dict.fromkeys((".csv", ".tsv"), csv_file.read_rows),
}
_BINARY_READERS = {".parquet": parquet_file.read_rows, ".xlsx": xlsx_file.read_rows}


class _ParsedRow(NamedTuple):
    location: str
    record: Record
    has_id_field: bool
    cells: Cells = ()


def load_records(source: Source, labelled: bool = False, columns: Columns = None) -> list[Record]:
    """Reads all of `source`. Rows with the same id become one record with all their answers.

    Args:
        source: A path, `tfds:NAME:SPLIT`, a pandas frame, a tf.data dataset or an iterable.
        labelled: Whether a row without an answer field is an error.
        columns: Column names by field, such as `{"question": "query"}`.
    """
    schema = Schema(columns)
    records: dict[str, Record] = {}
    for location, record, _ in _iterate_with_ids(source, schema, is_streaming=False):
        if labelled and record.answers is None:
            raise InputError(f"{location}: {schema.columns.get('answer', 'answers')} is missing.")
        if previous := records.get(record.id):
            answers = (previous.answers or ()) + (record.answers or ())
            record = previous._replace(answers=answers or previous.answers)
        records[record.id] = record
    return list(records.values())


def stream_records(source: Source, columns: Columns = None) -> Iterator[Record]:
    """Yields one record for each id as `source` is read. Label fields are not read."""
    return (record for record, _ in stream_records_with_cells(source, columns))


def stream_records_with_cells(
    source: Source, columns: Columns = None
) -> Iterator[tuple[Record, Cells]]:
    """Like `stream_records`, and adds the `Row.cells` of each record's first row."""
    seen_ids: set[str] = set()
    schema = Schema(columns, read_labels=False)
    for _, record, cells in _iterate_with_ids(source, schema, is_streaming=True):
        if record.id not in seen_ids:
            seen_ids.add(record.id)
            yield record, cells


def iterate_rows(source: Source, columns: Columns = None) -> Iterator[Record]:
    """Yields a record for every row of `source`, even if ids repeat. Label fields are not read."""
    for index, row in enumerate(_parse_rows(source, Schema(columns, read_labels=False))):
        yield row.record._replace(id=row.record.id or str(index))


def _iterate_with_ids(
    source: Source, schema: Schema, is_streaming: bool
) -> Iterator[tuple[str, Record, Cells]]:
    """Yields locations, records and cells. A record without an id gets the question's number."""
    rows = _parse_rows(source, schema)
    content_hashes: dict[str, int] = {}
    reserved_ids: set[str] | None = None
    has_ids = False
    while row := next(rows, None):
        location, record, has_id_field, cells = row
        has_ids |= has_id_field
        if not record.id:
            # A generated id must not collide with a later row's, which requires reading ahead.
            if reserved_ids is None and (has_ids or not is_streaming):
                remaining_rows = list(rows)
                reserved_ids = {remaining.record.id for remaining in remaining_rows}
                rows = iter(remaining_rows)
            generated_id = str(len(content_hashes))
            while generated_id in content_hashes or generated_id in (reserved_ids or ()):
                generated_id = f"auto-{generated_id}"
            record = record._replace(id=generated_id)
        content_hash = hash((record.question, record.context))
        if content_hashes.setdefault(record.id, content_hash) != content_hash:
            raise InputError(f"{location}: id {record.id!r} already belongs to another question.")
        yield location, record, cells
    if not content_hashes:
        raise InputError(f"{_describe_source(source)} holds no questions.")


def _parse_rows(source: Source, schema: Schema) -> Iterator[_ParsedRow]:
    found_fields: set[str] = set()
    for index, row in enumerate(_read_rows(source, schema)):
        if isinstance(row, Record):
            yield _ParsedRow(f"record {index}", row, has_id_field=True)
        else:
            found_fields.update(row.fields)
            yield _ParsedRow(row.location, parse_record(row, schema), "id" in row.fields, row.cells)
    for field, name in schema.columns.items():
        if found_fields and field not in found_fields:
            raise InputError(f"{_describe_source(source)} has no column {name!r} for {field}.")


def _read_rows(source: Source, schema: Schema) -> Iterator[Row | Record]:
    if tfds.is_tfds_source(source):
        source = tfds.load_split(source)
    if not isinstance(source, str | os.PathLike):
        return objects.read_rows(source, schema)
    path = Path(source)
    readers = _TEXT_READERS if is_gzipped(path) else _TEXT_READERS | _BINARY_READERS
    if get_extension(path) not in readers:
        raise InputError(
            f"{path} must end in {', '.join(_TEXT_READERS)} (with or without .gz), "
            f"{' or '.join(_BINARY_READERS)}."
        )
    return readers[get_extension(path)](path, schema)


def _describe_source(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "The data"
