"""JSON and JSON Lines files."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from dcn_keras.data.file_io import get_extension, open_text
from dcn_keras.data.formats.nested import flatten_rows
from dcn_keras.data.schema import Row, Schema
from dcn_keras.data.values import FloatLiteral
from dcn_keras.errors import InputError

JSON_LINES_EXTENSIONS = ".jsonl", ".ndjson"
_SEPARATOR = re.compile(r"[\s\ufeff]*")  # Concatenated files keep their byte order marks.


def read_rows(path: Path, schema: Schema) -> Iterator[Row]:
    """Yields the questions of a JSON or JSON Lines file."""
    for location, value in read_values(path):
        yield from flatten_rows(value, location, schema)


def read_values(
    path: Path, object_pairs_hook: Callable[[list[tuple[str, Any]]], Any] | None = None
) -> Iterator[tuple[str, Any]]:
    """Yields the location and the value of each top-level JSON value in a file.

    JSON Lines is streamed. Any other file is read whole, and may also hold several values,
    because pandas and Hugging Face write JSON Lines to `.json` files.
    """
    decoder = json.JSONDecoder(parse_float=FloatLiteral, object_pairs_hook=object_pairs_hook)
    with open_text(path) as file:
        if get_extension(path) in JSON_LINES_EXTENSIONS:
            for line_number, line in enumerate(file, 1):
                yield from _decode_values(decoder, line.rstrip("\r\n"), path, line_number)
        else:
            values = list(_decode_values(decoder, file.read(), path, 1))
            yield from [(str(path), values[0][1])] if len(values) == 1 else values


def _decode_values(
    decoder: json.JSONDecoder, text: str, path: Path, first_line_number: int
) -> Iterator[tuple[str, Any]]:
    line_number, start, end = first_line_number, 0, 0
    while (separator := _SEPARATOR.match(text, end)) and separator.end() < len(text):
        line_number += text.count("\n", start, separator.end())
        start, location = separator.end(), f"{path}, line {line_number}"
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {first_line_number + error.lineno - 1}, column {error.colno}: "
                f"invalid JSON: {error.msg}."
            ) from None
        except RecursionError:
            raise InputError(f"{location}: the JSON is nested too deeply.") from None
        except ValueError as error:  # From the hook, or an integer with too many digits.
            raise InputError(f"{location}: {error}") from None
        yield location, value
