"""Conversion of a `Row` to a `Record`."""

from dcn_keras.data.labels import parse_labels
from dcn_keras.data.records import Record
from dcn_keras.data.schema import Row, Schema
from dcn_keras.data.values import parse_text
from dcn_keras.errors import InputError


def parse_record(row: Row, schema: Schema) -> Record:
    """Returns the record for `row`, with an empty id if it has none.

    Raises:
        InputError: If a field is invalid. The message names the row's location and the field.
    """
    try:
        question = _parse_required_text(row, schema, "question")
        context = _parse_required_text(row, schema, "context")
        if "id" in schema.columns and "id" not in row.fields:
            raise InputError(f"{schema.get_column_name('id')} is missing.")
        return Record(
            id=parse_text(row.fields.get("id"), "id").strip(),
            question=question,
            context=context,
            answers=parse_labels(row.fields, context) if schema.read_labels else None,
            article=parse_text(row.fields.get("title"), "title"),
        )
    except InputError as error:
        raise InputError(f"{row.location}: {error}") from None
    except RecursionError:
        raise InputError(f"{row.location}: the answer is nested too deeply.") from None


def _parse_required_text(row: Row, schema: Schema, field: str) -> str:
    name = schema.get_column_name(field)
    text = parse_text(row.fields.get(field), name)
    if not text or text.isspace():
        raise InputError(f"{name} is {'empty' if field in row.fields else 'missing'}.")
    return text
