"""The record type to which every data source is converted."""

from typing import NamedTuple


class Label(NamedTuple):
    """A correct answer. `start` counts code points, and is None where unknown."""

    text: str
    start: int | None = None


class Record(NamedTuple):
    """A question about a context.

    `answers` is empty for a question that the context does not answer, and None
    for one that was never labelled. `article` groups contexts on one subject.
    """

    id: str
    question: str
    context: str
    answers: tuple[Label, ...] | None = None
    article: str = ""

    @property
    def span(self) -> tuple[int, int] | None:
        """The code point range of the first answer whose offset is known."""
        for text, start in self.answers or ():
            if start is not None:
                return start, start + len(text)
        return None
