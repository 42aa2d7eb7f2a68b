"""The result of answering one question."""

import dataclasses
import html
from collections.abc import Iterator, Mapping
from typing import Any

from dcn_keras.utils.html import ANSWER_STYLE, highlight_spans


@dataclasses.dataclass(frozen=True)
class Answer(Mapping[str, Any]):
    """A span of a context: `context[start:end] == answer`. It is also a read-only mapping.

    Attributes:
        answer: The span's text, or "" if the model abstained.
        start: The offset of its first code point.
        end: The offset after its last code point.
        score: The probability that this span is the answer.
        no_answer_score: The probability that the context contains no answer.
        document: The index of the document that contains the span; 0 for a single context.
        context: The text of that document. It and the next two are not keys of the mapping.
        iterations: The decoder's iteration count: the maximum over windows and ensemble members.
        best_span_text: The text of the span before the no-answer threshold was applied.
    """

    answer: str
    start: int
    end: int
    score: float
    no_answer_score: float
    document: int = 0
    context: dataclasses.InitVar[str] = ""
    iterations: dataclasses.InitVar[int] = 0
    best_span_text: dataclasses.InitVar[str] = ""

    def __post_init__(self, context: str, iterations: int, best_span_text: str) -> None:
        vars(self).update(
            context=context, iterations=iterations, best_span_text=best_span_text or self.answer
        )

    def to_dict(self) -> dict[str, Any]:
        """Returns all keys and values, as types that JSON can represent."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def span_fields(self) -> dict[str, Any]:
        """Returns all keys and values except `document`."""
        return {key: value for key, value in self.to_dict().items() if key != "document"}

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_dict())

    def __len__(self) -> int:
        return len(self.to_dict())

    def _repr_html_(self) -> str:
        """Returns the context with the span highlighted, for a notebook."""
        text = highlight_spans(vars(self)["context"], {ANSWER_STYLE: (self.start, self.end)})
        score = f"Score {self.score:.2f}" if self.answer else "No answer"
        return f"{text}<small>{score}; no_answer_score {self.no_answer_score:.2f}</small>"


@dataclasses.dataclass(frozen=True, kw_only=True)
class DocumentAnswer(Answer):
    """An `Answer` from a `Document`, whose `text` is the context.

    Attributes:
        source: The document's source, or None if the model abstained.
        page: The number, from 1, of the page on which the span starts, or None without pages.
        passage: The paragraph or the sentences that contain the span.
        passage_start: The offset of `passage` in the document's text.
    """

    source: str | None = None
    page: int | None = None
    passage: str = ""
    passage_start: int = 0

    def format_location(self) -> str:
        """Returns the source and the page, as in "manual.pdf, page 3"."""
        return (self.source or "") + (f", page {self.page}" if self.page else "")

    def _repr_html_(self) -> str:
        return f"{super()._repr_html_()} <small>{html.escape(self.format_location())}</small>"
