"""The MRQA 2019 layout: a header line, then one SQuAD-like paragraph on each line."""

from collections.abc import Mapping
from typing import Any


def is_header(node: Mapping[Any, Any]) -> bool:
    """Returns whether `node` is the metadata line of an MRQA file."""
    return list(node) == ["header"]


def add_fields(
    fields: dict[str, Any], question: Mapping[Any, Any], is_in_paragraph: bool
) -> dict[str, Any]:
    """Returns `fields` with the id from `qid` and the offsets from `detected_answers`, if any."""
    if "qid" in question and (is_in_paragraph or "detected_answers" in question):
        fields = fields | {"id": fields.get("id") or question["qid"]}
    match fields, question:
        case {"answer": {"answers": [*texts]}}, {"detected_answers": [*detections]}:
            starts = {}
            for detection in detections:
                match detection:
                    case {"text": str(text), "char_spans": [[start, _], *_]}:
                        starts[text.casefold()] = start
            # `answers` holds every accepted text. Training uses the first, so detected ones lead.
            answers = [
                {"text": text, "answer_start": starts.get(text.casefold())}
                if isinstance(text, str)
                else text
                for text in texts
            ]
            answers.sort(key=lambda a: not isinstance(a, dict) or a.get("answer_start") is None)
            return fields | {"answer": {"answers": answers}}
    return fields
