"""The fields to extract from documents, and the columns of their table."""

from collections.abc import Mapping

from dcn_keras.errors import InputError

# Most documents lack some fields, and a model's stored threshold may rarely abstain.
EXTRACTION_THRESHOLD = 0.5


def list_columns(fields: Mapping[str, str]) -> list[str]:
    """Returns `source`, then `NAME` and `NAME_score` for each field.

    Raises:
        InputError: Unless `fields` maps names to questions, and gives distinct columns.
    """
    if not isinstance(fields, Mapping) or not fields:
        raise InputError(f"`fields` must map one or more names to questions; received {fields!r}.")
    columns = ["source"]
    for name, question in fields.items():
        if not all(isinstance(text, str) and text.strip() for text in (name, question)):
            raise InputError(
                f"A field needs a name and a question; received {name!r}: {question!r}."
            )
        for column in (name, f"{name}_score"):
            if column in columns:
                raise InputError(f"The field {name!r} repeats the column {column!r}. Rename it.")
            columns.append(column)
    return columns
