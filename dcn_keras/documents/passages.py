"""Splits a document's text into the passages that an index retrieves."""

import re
from collections.abc import Iterator

# A passage, except the last, has at least this many characters, so that a heading is never alone.
_MIN_CHARACTERS = 300
_MAX_CHARACTERS = 1500
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
# In order of preference: a sentence, a line and a word.
_OTHER_BREAKS = [re.compile(pattern) for pattern in (r"[.!?]\s+(?=[^\sa-z0-9])", r"\n", r"\s")]


def split_passages(text: str) -> Iterator[tuple[int, str]]:
    """Yields the offset and the text of each passage. Their concatenation is `text`."""
    start = 0
    while start < len(text):
        end = _find_end(text, start)
        yield start, text[start:end]
        start = end


def _find_end(text: str, start: int) -> int:
    lower, upper = start + _MIN_CHARACTERS, start + _MAX_CHARACTERS
    if match := _PARAGRAPH_BREAK.search(text, lower, upper):
        return match.end()
    if len(text) <= upper:
        return len(text)
    upper -= _MIN_CHARACTERS  # The rest of the paragraph must also fill a passage.
    for pattern in _OTHER_BREAKS:
        if matches := list(pattern.finditer(text, lower, upper)):
            return matches[-1].end()
    return upper
