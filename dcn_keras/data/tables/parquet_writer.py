"""Parquet output."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dcn_keras.data.tables.cells import format_cell
from dcn_keras.data.tables.spool import RowSpool
from dcn_keras.utils.atomic_io import open_atomically


def write_parquet(path: Path, spool: RowSpool) -> None:
    """Writes a row group for each batch. A column whose values have no common type is text."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open_atomically(path, "wb") as file:
        names = spool.read_names()
        types = [pa.null()] * len(names)
        for rows in spool.iterate_batches():
            types = list(map(_promote_type, types, zip(*rows, strict=True)))
        types = [pa.string() if pa.types.is_null(type_) else type_ for type_ in types]
        schema = pa.schema(zip(names, types, strict=True))
        with pq.ParquetWriter(file, schema) as writer:
            for rows in spool.iterate_batches():
                arrays = list(map(_create_array, types, zip(*rows, strict=True)))
                writer.write_batch(pa.record_batch(arrays, schema=schema))


def _promote_type(current_type: Any, values: Sequence[Any]) -> Any:
    """Returns a Parquet-compatible type for both `current_type` and `values`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        schemas = [pa.schema({"": type_}) for type_ in (current_type, pa.array(values).type)]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        pq.write_metadata(schema, pa.BufferOutputStream())  # Rejects a struct without fields.
    except (pa.ArrowException, OverflowError, UnicodeError):
        return pa.string()
    return schema.field(0).type


def _create_array(data_type: Any, values: Sequence[Any]) -> Any:
    import pyarrow as pa

    if pa.types.is_string(data_type):
        values = [None if value is None else format_cell(value) for value in values]
    elif pa.types.is_floating(data_type):  # pyarrow rejects an integer that would be rounded.
        values = [None if value is None else float(value) for value in values]
    return pa.array(values, data_type)
