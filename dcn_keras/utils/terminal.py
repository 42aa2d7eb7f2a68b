"""Makes users' text safe to print."""

import re

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def replace_control_characters(text: str) -> str:
    """Returns `text` on one line, without characters that a terminal would interpret."""
    return _CONTROL_CHARACTERS.sub(" ", text)
