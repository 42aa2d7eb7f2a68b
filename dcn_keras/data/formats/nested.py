"""Nested objects: SQuAD's layout, and the MRQA and Label Studio layouts that resemble it."""

from collections.abc import Iterator, Mapping
from typing import Any

from dcn_keras.data.formats import label_studio, mrqa
from dcn_keras.data.schema import Row, Schema, normalize_name
from dcn_keras.errors import InputError

_MAX_DEPTH = 32
_CHILD_KEYS = "data", "paragraphs", "qas"
_INHERITED_FIELDS = "title", "context"


def flatten_rows(value: Any, source_location: str, schema: Schema) -> Iterator[Row]:
    """Yields the questions in `value`: a flat record, any level of SQuAD's layout, or a list."""

    def visit(node: Any, json_path: str, inherited: dict[str, Any], depth: int) -> Iterator[Row]:
        if depth > _MAX_DEPTH:
            raise InputError(f"{source_location}: the data is nested too deeply.")
        if isinstance(node, list):
            for index, item in enumerate(node):
                yield from visit(item, f"{json_path}[{index}]", inherited, depth + 1)
            return
        location = f"{source_location}, {json_path.lstrip('.')}" if json_path else source_location
        if not isinstance(node, Mapping):
            raise InputError(
                f"{location}: expected an object with a question and a context; "
                f"received {type(node).__name__}."
            )
        _, fields, cells = schema.select_items(location, node)
        if "question" in fields:
            is_in_paragraph = "context" in inherited
            fields = inherited | mrqa.add_fields(fields, node, is_in_paragraph)
            yield Row(location, fields, () if is_in_paragraph else cells)
        elif label_studio.is_task(node):
            yield label_studio.convert_task(node, location, schema)
        elif child_key := _find_child_key(node):
            if normalize_name(child_key) == "paragraphs":
                inherited = inherited | {"title": location}  # Groups an untitled article.
            inherited = inherited | {key: fields[key] for key in _INHERITED_FIELDS if key in fields}
            yield from visit(node[child_key], f"{json_path}.{child_key}", inherited, depth + 1)
        elif not mrqa.is_header(node):
            yield Row(location, inherited | fields)

    return visit(value, "", {}, 0)


def _find_child_key(node: Mapping[Any, Any]) -> Any:
    keys = {normalize_name(key): key for key in node}
    return next((keys[name] for name in _CHILD_KEYS if name in keys), None)
