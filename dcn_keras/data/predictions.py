"""Prediction files: SQuAD's `{id: answer}`, Hugging Face's lists, JSON Lines and tables."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dcn_keras.data.file_io import get_extension
from dcn_keras.data.formats.json_file import JSON_LINES_EXTENSIONS, read_values
from dcn_keras.data.records import Record
from dcn_keras.data.schema import Cells, Schema, normalize_name
from dcn_keras.data.tables import (
    TABLE_EXTENSIONS,
    open_text_output,
    validate_table_path,
    write_table,
)
from dcn_keras.data.values import parse_text
from dcn_keras.errors import InputError

# The normalized names that an input's column cannot keep, because a prediction has or reads them.
_RESERVED_NAMES = {"id", "answer", "start", "end", "score", "noanswerscore", "predictiontext"}


class Prediction(NamedTuple):
    """A question, the fields of its answer, and the cells of its row in the input."""

    record: Record
    answer: Mapping[str, Any]
    cells: Cells = ()


def validate_predictions_path(path: Path) -> None:
    """Raises `InputError` if `write_predictions` does not accept `path`."""
    if path.is_dir():
        raise InputError(f"The predictions path must be a file; received the directory {path}.")
    if get_extension(path) in TABLE_EXTENSIONS:
        validate_table_path(path)


def write_predictions(
    path: Path, predictions: Iterable[Prediction], columns: Mapping[str, str] | None = None
) -> None:
    """Streams `predictions` to `path`, which is replaced atomically.

    Args:
        path: Its extension selects a table or JSON Lines. Any other gets `{id: answer}`.
        predictions: One for each question.
        columns: The input's column names by field, as for `load_records`.
    """
    validate_predictions_path(path)
    schema = Schema(columns)
    if get_extension(path) in JSON_LINES_EXTENSIONS:
        write_table(path, (_create_json_row(prediction, schema) for prediction in predictions))
    elif get_extension(path) in TABLE_EXTENSIONS:
        write_table(path, (_create_table_row(prediction, schema) for prediction in predictions))
    else:
        with open_text_output(path) as file:
            file.write("{")
            for index, (record, answer, _) in enumerate(predictions):
                entry = f"{json.dumps(record.id)}: {json.dumps(answer['answer'])}"
                file.write(f"{',' if index else ''}\n{entry}")
            file.write("\n}\n")


def read_predictions(path: Path) -> dict[str, str]:
    """Returns the predicted text for each id. Conflicting predictions for an id are an error."""
    if get_extension(path) in TABLE_EXTENSIONS:
        raise InputError(f"Predictions to score must be JSON or JSON Lines; received {path}.")
    predictions: dict[str, str] = {}
    for location, raw_id, text in _iterate_entries(path):
        id_ = parse_text(raw_id, f"{location}: id").strip()
        if not id_:
            raise InputError(f"{location}: id is missing.")
        if not isinstance(text, str):
            raise InputError(
                f"{location}: the answer or prediction_text of id {id_} must be text; "
                f"received {type(text).__name__}."
            )
        if predictions.setdefault(id_, text) != text:
            raise InputError(f"{location}: id {id_} has two different predictions.")
    return predictions


def _create_table_row(prediction: Prediction, schema: Schema) -> dict[str, Any]:
    """Returns the id, all of the input's columns, and the answer's fields."""
    record, answer, cells = prediction
    if not cells:
        columns = {"question": record.question, "context": record.context}
        return {"id": record.id, **columns, **answer}
    id_indices = schema.find_columns([name for name, _ in cells]).get("id", [])
    omitted = {index for index in id_indices if normalize_name(cells[index][0]) == "id"}
    return {"id": record.id, **_rename_columns(cells, omitted), **answer}


def _create_json_row(prediction: Prediction, schema: Schema) -> dict[str, Any]:
    """Returns the id, the answer's fields, and the columns other than the question's own."""
    record, answer, cells = prediction
    fields = schema.find_columns([name for name, _ in cells])
    omitted = {index for field in fields.keys() - {"title"} for index in fields[field]}
    return {"id": record.id, **answer, **_rename_columns(cells, omitted)}


def _rename_columns(cells: Cells, omitted_indices: set[int]) -> dict[str, Any]:
    """Returns the cells by name, with the prefix `input_` on reserved and repeated names."""
    columns: dict[str, Any] = {}
    for index, (name, value) in enumerate(cells):
        name = str(name)
        if index not in omitted_indices and (name.strip() or value != ""):
            while name in columns or normalize_name(name) in _RESERVED_NAMES:
                name = f"input_{name}"
            columns[name] = value
    return columns


def _iterate_entries(path: Path) -> Iterator[tuple[str, Any, Any]]:
    """Yields the location, id and text of each prediction."""
    # Objects are decoded as tuples of pairs, because a dict would hide a repeated id.
    values = list(read_values(path, object_pairs_hook=tuple))
    is_single_value = len(values) == 1 and get_extension(path) not in JSON_LINES_EXTENSIONS
    for location, value in values:
        if is_single_value and isinstance(value, tuple) and "prediction_text" not in dict(value):
            yield from ((location, id_, text) for id_, text in value)
            continue
        is_list = isinstance(value, list)
        for index, pairs in enumerate(value if is_list else [value]):
            entry_location = f"{location}, [{index}]" if is_list else location
            if not isinstance(pairs, tuple):
                raise InputError(
                    f"{entry_location}: expected an object with an id and an answer or "
                    f"prediction_text; received {type(pairs).__name__}."
                )
            entry = {normalize_name(key): item for key, item in pairs}
            yield entry_location, entry.get("id"), entry.get("predictiontext", entry.get("answer"))
