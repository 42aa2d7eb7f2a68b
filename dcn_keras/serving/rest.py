"""TF Serving's JSON for `:predict`, in the row format and the column format."""

import base64
import dataclasses
import functools
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from dcn_keras.errors import InputError

MAX_ROWS = 4096
_INPUT_NAMES = "question", "context"
# Matches a JSON text up to its first escape of a surrogate that is not part of a pair.
_BEFORE_LONE_SURROGATE = re.compile(
    r"(?:[^\\]++|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\(?!u[dD][89a-fA-F]).)*+"
)


@dataclasses.dataclass(frozen=True)
class PredictRequest:
    """A parsed `:predict` body, with one question and one context for each row."""

    signature_name: str
    questions: list[bytes]
    contexts: list[bytes]
    is_row_format: bool

    @functools.cached_property
    def byte_count(self) -> int:
        """The total size of the questions and contexts."""
        return sum(map(len, self.questions)) + sum(map(len, self.contexts))


def parse_request(body: bytes) -> PredictRequest:
    """Parses a `:predict` body, or raises `InputError`."""
    document = parse_json(body)
    if not isinstance(document, dict) or ("instances" in document) == ("inputs" in document):
        raise InputError("The request must be a JSON object with either 'instances' or 'inputs'.")
    signature_name = document.get("signature_name", "")
    if not isinstance(signature_name, str):
        raise InputError("'signature_name' must be a string.")

    is_row_format = "instances" in document
    columns = _transpose_instances(document["instances"]) if is_row_format else document["inputs"]
    for name in _INPUT_NAMES:
        if not isinstance(columns, dict) or not isinstance(columns.get(name), list):
            raise InputError(f"'inputs' must be an object with a list named '{name}'.")
    question_count, context_count = (len(columns[name]) for name in _INPUT_NAMES)
    if question_count != context_count:
        raise InputError(
            "'question' and 'context' must have the same number of rows; "
            f"received {question_count} and {context_count}."
        )
    if question_count > MAX_ROWS:
        raise InputError(f"A request must have at most {MAX_ROWS} rows; received {question_count}.")
    questions, contexts = (
        [_decode_string(value, name) for value in columns[name]] for name in _INPUT_NAMES
    )
    return PredictRequest(signature_name or "serving_default", questions, contexts, is_row_format)


def format_response(outputs: Mapping[str, np.ndarray], is_row_format: bool) -> str:
    """Returns a signature's outputs as JSON, in the format of the request."""
    columns = {name: values.tolist() for name, values in outputs.items()}
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    response = {"predictions": list(rows)} if is_row_format else {"outputs": columns}
    return json.dumps(response, default=bytes.decode)


def parse_json(body: bytes) -> Any:
    """Like TF Serving, accepts invalid UTF-8 and trailing data, and rejects lone surrogates."""
    text = body.decode("utf-8-sig", "surrogateescape")
    try:
        document, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip(" \t\r\n")))
    except RecursionError:
        raise InputError("JSON Parse error: The document is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"JSON Parse error: {error}") from None
    if (match := _BEFORE_LONE_SURROGATE.match(text, 0, end)) and (offset := match.end()) < end:
        escape = text[offset : offset + 6]
        raise InputError(f"JSON Parse error: Lone surrogate {escape} at offset {offset}.")
    return document


def _transpose_instances(instances: Any) -> dict[str, list[Any]]:
    if not isinstance(instances, list) or not instances:
        raise InputError("'instances' must be a non-empty list.")
    for index, instance in enumerate(instances):
        if not isinstance(instance, dict) or set(instance) != set(_INPUT_NAMES):
            raise InputError(f"Instance {index} must have exactly the keys question and context.")
    return {name: [instance[name] for instance in instances] for name in _INPUT_NAMES}


def _decode_string(value: Any, name: str) -> bytes:
    if isinstance(value, str):
        return value.encode("utf-8", "surrogateescape")
    if isinstance(value, dict) and set(value) == {"b64"} and isinstance(value["b64"], str):
        # TF Serving ignores white space in base64, and does not require padding.
        encoded = re.sub(r"\s", "", value["b64"], flags=re.ASCII)
        padding = "" if "=" in encoded else "=" * (-len(encoded) % 4)
        try:
            return base64.b64decode(encoded + padding, validate=True)
        except ValueError:
            raise InputError(f"The 'b64' value of a {name} is not valid base64.") from None
    raise InputError(f'Each {name} must be a string or {{"b64": "..."}}.')
