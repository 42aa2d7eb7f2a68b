"""Conversion of values for formats that lack their types."""

import json
import re
from typing import Any

from dcn_keras.data.values import convert_to_python

# What a spreadsheet evaluates when it is typed or imported. A negative number is harmless.
_FORMULA = re.compile(r"(?!-[0-9]+(\.[0-9]+)?\Z)([\t\r]|\s*[=+\-@])")


def is_formula(value: Any) -> bool:
    """Returns whether `value` is text that a spreadsheet would evaluate."""
    return isinstance(value, str) and _FORMULA.match(value) is not None


def format_cell(value: Any) -> str:
    """Returns `value` as valid Unicode text: JSON for a list or a dict, and "" if it is missing."""
    value = convert_to_python(value)
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False, default=format_cell)
    if not isinstance(value, bytes):
        value = ("" if value is None else str(value)).encode(errors="backslashreplace")
    return value.decode(errors="backslashreplace")
