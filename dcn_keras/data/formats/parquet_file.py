"""Parquet files."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from dcn_keras.data.file_io import translate_read_errors
from dcn_keras.data.formats.nested import flatten_rows
from dcn_keras.data.schema import Row, Schema
from dcn_keras.errors import InputError

_BATCH_SIZE = 1024


def read_rows(path: Path, schema: Schema) -> Iterator[Row]:
    """Yields the questions of a Parquet file, decoding one batch of rows at a time."""
    import pyarrow
    import pyarrow.parquet

    with translate_read_errors(path), path.open("rb") as file:
        try:
            batches = pyarrow.parquet.ParquetFile(file).iter_batches(_BATCH_SIZE)
            objects = itertools.chain.from_iterable(batch.to_pylist() for batch in batches)
            for index, value in enumerate(objects):
                yield from flatten_rows(value, f"{path}, row {index}", schema)
        except pyarrow.ArrowException as error:
            raise InputError(f"{path} is not a valid Parquet file: {error}") from None
