"""The mapping from a source's column names to the fields of a record."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from dcn_keras.errors import InputError

# The normalized column names of each field, in order of priority.
DEFAULT_COLUMNS = {
    "question": ("question",),
    "context": ("context",),
    "id": ("id",),
    "title": ("title",),
    "answer": ("answers", "answer", "answertext", "answerstext"),
    "answer_start": ("answerstart", "answersanswerstart", "start"),
    "is_impossible": ("isimpossible",),
}
LABEL_FIELDS = "answer", "answer_start", "is_impossible"

Cells = tuple[tuple[Any, Any], ...]


class Row(NamedTuple):
    """The unparsed values of one question.

    Attributes:
        location: The file and the line or JSON path, for error messages.
        fields: Values by field. A source can have several answer columns, so the value of
            `answer` maps each column's name to its value.
        cells: The name and value of every column, if the question is a flat record.
    """

    location: str
    fields: dict[str, Any]
    cells: Cells = ()


@functools.lru_cache(maxsize=256)
def normalize_name(name: Any) -> str:
    """Maps `Answer Start`, `answerStart` and `answer_start` to the same string."""
    return re.sub(r"[\W_]", "", str(name)).lower()


class Schema:
    """Selects the values of a row that a record needs.

    Args:
        columns: Column names by field, in place of the default names.
        read_labels: Whether to select the label fields.
    """

    def __init__(self, columns: Mapping[str, str] | None = None, read_labels: bool = True) -> None:
        columns = columns or {}
        for field, name in columns.items():
            if field not in DEFAULT_COLUMNS or not isinstance(name, str) or not name:
                raise InputError(
                    f"`columns` must map fields ({', '.join(DEFAULT_COLUMNS)}) to column names; "
                    f"received {field!r}: {name!r}."
                )
        self.read_labels = read_labels
        self._fields = [f for f in DEFAULT_COLUMNS if read_labels or f not in LABEL_FIELDS]
        self.columns = {field: name for field, name in columns.items() if field in self._fields}
        self._find_indices = functools.lru_cache(maxsize=64)(self._compute_indices)

    def get_column_name(self, field: str) -> str:
        """Returns the name under which `field` is expected."""
        return self.columns.get(field, field)

    def has_column(self, field: str, names: Sequence[Any]) -> bool:
        """Returns whether `names` includes the column of `field`."""
        return bool(_match_column(self.get_column_name(field), names))

    def find_columns(self, names: Sequence[Any]) -> dict[str, list[int]]:
        """Returns the indices in `names` of each field's columns, in order of priority."""
        return self._find_indices(tuple(names))

    def select_fields(self, location: str, names: Sequence[Any], values: Sequence[Any]) -> Row:
        """Returns the row whose columns `names` hold `values`."""
        fields = {}
        for field, indices in self.find_columns(names).items():
            if len(indices) > 1 and len({normalize_name(names[i]) for i in indices}) < len(indices):
                duplicates = " and ".join(repr(names[index]) for index in indices)
                raise InputError(f"{location}: the columns {duplicates} all name {field}.")
            is_answer = field == "answer"
            fields[field] = (
                {names[i]: values[i] for i in indices} if is_answer else values[indices[0]]
            )
        return Row(location, fields, tuple(zip(names, values, strict=True)))

    def select_items(self, location: str, mapping: Mapping[Any, Any]) -> Row:
        """Returns the row for a mapping from column names to values."""
        return self.select_fields(location, tuple(mapping), tuple(mapping.values()))

    def _compute_indices(self, names: tuple[Any, ...]) -> dict[str, list[int]]:
        indices = {field: _match_column(name, names) for field, name in self.columns.items()}
        assigned = {index for matches in indices.values() for index in matches}
        for field in self._fields:
            if field not in indices:
                indices[field] = [
                    index
                    for default_name in DEFAULT_COLUMNS[field]
                    for index in _match_normalized(default_name, names)
                    if index not in assigned
                ]
        return {field: matches for field, matches in indices.items() if matches}


def _match_column(column: str, names: Sequence[Any]) -> list[int]:
    exact_matches = [index for index, name in enumerate(names) if name == column]
    return exact_matches or _match_normalized(normalize_name(column), names)


def _match_normalized(column: str, names: Sequence[Any]) -> list[int]:
    matches = [i for i, name in enumerate(names) if column and normalize_name(name) == column]
    # A database export has its own `_id` beside the user's `id`.
    return [index for index in matches if not str(names[index]).startswith("_")] or matches
