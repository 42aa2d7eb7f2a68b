"""Tasks in Label Studio's JSON export."""

from collections.abc import Mapping
from typing import Any

from dcn_keras.data.schema import Row, Schema
from dcn_keras.errors import InputError


def is_task(node: Mapping[Any, Any]) -> bool:
    """Returns whether `node` has the `data` and `annotations` of a task."""
    return isinstance(node.get("data"), Mapping) and "annotations" in node


def convert_task(task: Mapping[Any, Any], location: str, schema: Schema) -> Row:
    """Returns the row for a task. One without a submitted annotation is unlabelled."""
    fields = schema.select_items(location, task["data"]).fields
    if "text" in task["data"] and "context" not in schema.columns:
        fields.setdefault("context", task["data"]["text"])
    if "id" not in schema.columns:
        fields.setdefault("id", task.get("id"))
    if schema.read_labels and "answer" not in schema.columns:
        try:
            annotations = [a for a in task["annotations"] if not a.get("was_cancelled")]
            values = [result.get("value", {}) for a in annotations for result in a["result"]]
            answers = [
                value
                | {"text": value.get("text") or fields["context"][value["start"] : value["end"]]}
                for value in values
                if value.get("text") or "start" in value
            ]
        except (AttributeError, KeyError, TypeError):
            raise InputError(
                f"{location}: annotations must be a list of objects, each with a result list "
                "of spans in the context."
            ) from None
        if annotations:
            fields["answer"] = {"annotations": answers}
    return Row(location, fields)
