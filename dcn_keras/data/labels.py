"""Parsing of a row's label fields."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from dcn_keras.data.literals import parse_collection
from dcn_keras.data.records import Label
from dcn_keras.data.schema import DEFAULT_COLUMNS, normalize_name
from dcn_keras.data.values import (
    FormattedNumber,
    convert_to_python,
    parse_boolean,
    parse_offset,
    parse_text,
)
from dcn_keras.errors import InputError


def parse_labels(fields: Mapping[str, Any], context: str) -> tuple[Label, ...] | None:
    """Returns a row's labels: empty if it is unanswerable, and None if it has no label field."""
    if parse_boolean(fields.get("is_impossible"), "is_impossible"):
        return ()
    if "answer" not in fields:
        return None
    start = parse_collection(fields.get("answer_start"), "answer_start")
    labels_by_column = {}
    for column, value in fields["answer"].items():
        value = convert_to_python(value)
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        if isinstance(value, str) and value not in context:
            value = parse_collection(value, str(column))
        labels_by_column[column] = tuple(_iterate_labels(value, start, context))
    if len(labels_by_column) > 1:
        _validate_columns_agree(labels_by_column)
    return next(iter(labels_by_column.values()), ())


def _validate_columns_agree(labels_by_column: Mapping[Any, tuple[Label, ...]]) -> None:
    texts = [{label.text.strip() for label in labels} for labels in labels_by_column.values()]
    if any(texts) and not set.intersection(*texts):
        raise InputError(
            f"the columns {' and '.join(map(repr, labels_by_column))} hold different answers. "
            "Select one with --answer_column or `columns`."
        )


def _iterate_labels(value: Any, start: Any, context: str) -> Iterator[Label]:
    value, start = convert_to_python(value), convert_to_python(start)
    if isinstance(value, Mapping):
        items = {normalize_name(key): item for key, item in value.items()}
        if "text" not in items:
            raise InputError(f"an answer object must have the key text; received {list(value)}.")
        start = next((items[key] for key in DEFAULT_COLUMNS["answer_start"] if key in items), None)
        yield from _iterate_labels(items["text"], start, context)
        return
    starts = itertools.chain(
        start if isinstance(start, list | tuple) else [start], itertools.repeat(None)
    )
    if isinstance(value, list | tuple):
        for item in value:
            yield from _iterate_labels(item, next(starts), context)
        return
    text = (
        _format_float(value, context) if isinstance(value, float) else parse_text(value, "answer")
    )
    if text.strip():
        yield Label(text, parse_offset(next(starts)))


def _format_float(number: float, context: str) -> str:
    """Returns `2.0` as written, unless only the integer `2` is in `context`."""
    for text in (str(number), parse_text(number, "answer")):
        if re.search(rf"(?<!\d)(?<!\d\.){re.escape(text)}(?!\.?\d)", context):
            return text
    if isinstance(number, FormattedNumber):
        raise InputError(
            f"answer is the formatted number {number}, which is not in the context. "
            "Store the answer column as text."
        )
    return parse_text(number, "answer")
