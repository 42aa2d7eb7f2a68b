"""Conversion of single values to text, offsets and booleans."""

import re
from decimal import Decimal
from typing import Any, Self

import numpy as np

from dcn_keras.errors import InputError

_MISSING_MARKERS = "", "na", "n/a", "nan", "null", "none"
_TRUE_MARKERS = "true", "t", "yes", "y", "1", "1.0"
_FALSE_MARKERS = "false", "f", "no", "n", "0", "0.0", *_MISSING_MARKERS
# pandas writes 36 as `36.0`. Three zeros are excluded: `12.000` is 12 or 12000, by locale.
_OFFSET = re.compile(r"\+?[0-9]+(\.0{1,2}|(\.[0-9]+)?[eE]\+?[0-9]+)?")


class FloatLiteral(float):
    """A JSON number whose `str` is its source text, such as `3.50`."""

    _text: str

    def __new__(cls, text: str) -> Self:
        """Parses `text`."""
        number = super().__new__(cls, text)
        number._text = text
        return number

    def __str__(self) -> str:
        return self._text


class FormattedNumber(float):
    """A spreadsheet number that is displayed as other text, such as 0.05 as `5%`."""


def convert_to_python(value: Any) -> Any:
    """Converts NumPy values to built-in ones, and the missing values of pandas to None."""
    if type(value) in (str, int, list):
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    is_nan = isinstance(value, float) and np.isnan(value)
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value


def parse_text(value: Any, field: str) -> str:
    """Returns a string, bytes or a number as text, and a missing value as the empty string."""
    if type(value) is str and value.isascii():
        return value
    value = convert_to_python(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # pandas stores an integer column with missing values as floats.
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, str | bytes | None):
        raise InputError(f"{field} must be text; received {type(value).__name__}.")
    try:
        text = value.decode() if isinstance(value, bytes) else value or ""
        text.encode()
    except UnicodeError:
        raise InputError(f"{field} is not valid UTF-8.") from None
    return text


def parse_offset(value: Any) -> int | None:
    """Returns an `answer_start` as an integer, or None if it is missing or -1."""
    if type(value) is int and value >= 0:
        return value
    text = parse_text(value, "answer_start").strip()
    if text.lower() in (*_MISSING_MARKERS, "-1", "-1.0"):
        return None
    if _OFFSET.fullmatch(text) and float(text).is_integer():
        return int(float(text))
    raise InputError(
        f"answer_start must be a non-negative integer without separators; received {text!r}."
    )


def parse_boolean(value: Any, field: str) -> bool:
    """Returns a boolean, a number or their text as a boolean. A missing value is false."""
    value = convert_to_python(value)
    text = str(value) if isinstance(value, bool) else parse_text(value, field)
    if (marker := text.strip().lower()) not in (*_TRUE_MARKERS, *_FALSE_MARKERS):
        raise InputError(f"{field} must be true or false; received {text!r}.")
    return marker in _TRUE_MARKERS
