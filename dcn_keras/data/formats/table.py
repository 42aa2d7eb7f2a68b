"""Header detection, shared by CSV files and spreadsheets."""

from collections.abc import Sequence
from typing import Any

from dcn_keras.data.schema import Schema
from dcn_keras.errors import InputError

MAX_HEADER_LINE = 50
_MAX_NAME_LENGTH = 200


def is_header(cells: Sequence[Any], schema: Schema) -> bool:
    """Returns whether `cells` name both the question column and the context column."""
    names = [cell for cell in cells if isinstance(cell, str) and len(cell) <= _MAX_NAME_LENGTH]
    return schema.has_column("context", names) and schema.has_column("question", names)


def create_missing_header_error(location: str, schema: Schema) -> InputError:
    """Returns the error for a table in which no header was found."""
    return InputError(
        f"{location}: found no header with the columns {schema.get_column_name('question')} and "
        f"{schema.get_column_name('context')}. Name other columns with --question_column and "
        "--context_column, or `columns`."
    )
