"""`dcn extract`."""

import os
from collections.abc import Sequence
from pathlib import Path

from absl.flags import FlagValues

from dcn_keras.cli.commands import load_model
from dcn_keras.cli.flags import get_prediction_options
from dcn_keras.data.file_io import get_extension
from dcn_keras.data.tables import validate_table_path, write_table
from dcn_keras.documents import iterate_documents, list_document_files
from dcn_keras.documents.fields import list_columns
from dcn_keras.errors import InputError


def extract_fields(flags: FlagValues) -> None:
    """Extract fields from each document into a table."""
    fields, output_path = _parse_fields(flags.field), Path(flags.output)
    validate_table_path(output_path)
    files = _exclude_output(list_document_files(flags.documents), output_path)
    predictor = load_model(flags).predictor
    from dcn_keras.inference.extraction import extract_rows
    from dcn_keras.inference.options import PredictionOptions

    options = PredictionOptions(**get_prediction_options(flags))
    rows = extract_rows(predictor, iterate_documents(files), fields, options, len(files))
    write_table(output_path, rows)


def _parse_fields(values: Sequence[str]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for value in values:
        name, separator, question = value.partition("=")
        if not separator:
            raise InputError(f"--field must be NAME=QUESTION; received {value!r}.")
        if (name := name.strip()) in fields:
            raise InputError(f"--field repeats the name {name!r}.")
        fields[name] = question
    list_columns(fields)
    return fields


def _exclude_output(files: Sequence[Path], output_path: Path) -> list[Path]:
    """Omits a previous run's table from `files`, and rejects an output that is a document."""
    target = Path(os.path.realpath(output_path))
    inputs = [path for path in files if Path(os.path.realpath(path)) != target]
    is_table = get_extension(target) == (get_extension(output_path) or ".csv")
    if len(inputs) < len(files) and not is_table:
        raise InputError(f"--output={output_path} would overwrite a file in --documents.")
    return inputs
