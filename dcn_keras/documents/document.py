"""The text of one file, with its source and pages."""

import bisect
import dataclasses
import re
import reprlib

from dcn_keras.errors import InputError

_PASSAGE_MARGIN = 250  # The maximum number of characters on each side of a span.
# In order of preference: a paragraph, a sentence or a line, and a word.
_BOUNDARIES = [re.compile(p) for p in (r"\n\s*\n\s*", r"(?<=[.!?])\s+|\n\s*", r"\s+")]


@dataclasses.dataclass(frozen=True)
class Document:
    """A text to answer questions from.

    Attributes:
        text: Plain text. An answer's offsets count its code points.
        source: The path of the file, or any other name.
        page_offsets: The offset in `text` at which each page starts. Empty if it has no pages.
    """

    text: str
    source: str = ""
    page_offsets: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise InputError(
                f"Document {self.source!r} must be text; received {type(self.text).__name__}."
            )

    def get_page(self, offset: int) -> int | None:
        """Returns the number, from 1, of the page that contains `offset`, or None without pages."""
        return bisect.bisect_right(self.page_offsets, offset) or None

    def find_passage(self, start: int, end: int) -> tuple[int, int]:
        """Returns the offsets of the paragraph around a span, or of its nearest sentences."""
        lower, upper = max(start - _PASSAGE_MARGIN, 0), min(end + _PASSAGE_MARGIN, len(self.text))
        before, after = (
            [list(boundary.finditer(self.text, *bounds)) for boundary in _BOUNDARIES]
            for bounds in ((lower, start), (end, upper))
        )
        if before[0]:
            lower = before[0][-1].end()
        elif lower > 0:
            lower = next((matches[0].end() for matches in before if matches), lower)
        if after[0]:
            upper = after[0][0].start()
        elif upper < len(self.text):
            upper = next((matches[-1].start() for matches in after if matches), upper)
        return lower, end + len(self.text[end:upper].rstrip())

    def __repr__(self) -> str:
        return f"Document(text={reprlib.repr(self.text)}, source={self.source!r})"
