"""Lists and dicts that were written to a table cell as text, by JSON, Python or NumPy."""

import ast
import io
import json
import re
import tokenize
import warnings
from typing import Any

from dcn_keras.data.values import FloatLiteral
from dcn_keras.errors import InputError

_OPENING_BRACKET = re.compile(r"\s*[\[{]")
_STRING_COLLECTION = re.compile(r"""\s*[\[{][\s\[{]*['"]""")
_ATOM_TOKENS = tokenize.STRING, tokenize.NUMBER, tokenize.NAME


def parse_collection(cell: Any, field: str) -> Any:
    """Returns the list or dict that `cell` represents, or else `cell`, such as `[1] Oslo`."""
    if not isinstance(cell, str) or not _OPENING_BRACKET.match(cell):
        return cell
    for parse in (_parse_json, _parse_repr):
        try:
            value = parse(cell.strip())
        except (ValueError, TypeError, SyntaxError, MemoryError, tokenize.TokenError):
            continue
        if isinstance(value, list | dict):
            return value
    if _STRING_COLLECTION.match(cell):
        raise InputError(f"{field} is a malformed list or dict; received {cell[:60]!r}.")
    return cell


def _parse_json(text: str) -> Any:
    return json.loads(text, parse_float=FloatLiteral)


def _parse_repr(text: str) -> Any:
    """Evaluates a Python literal, allowing NumPy's `['a' 'b']` and `array([1], dtype=int32)`."""
    parts = []
    follows_value = False
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if not token.string.strip():
                continue
            is_atom = token.type in _ATOM_TOKENS
            if follows_value and (is_atom or token.string in ("[", "{", "-")):
                parts.append(",")  # Without it, Python concatenates adjacent strings.
            parts.append(token.string)
            follows_value = is_atom or token.string in ("]", "}", ")")
        expression = ast.parse(" ".join(parts), mode="eval")
    return ast.literal_eval(_NumpyCallRemover().visit(expression))


class _NumpyCallRemover(ast.NodeTransformer):
    """Replaces `array(x, dtype=...)` and `np.int32(x)` with `x`."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("array") | ast.Attribute(ast.Name("np")), [argument]):
                return self.visit(argument)
        return node
