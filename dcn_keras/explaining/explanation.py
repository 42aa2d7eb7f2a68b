"""The result of `QuestionAnswerer.explain`."""

import dataclasses
from pathlib import Path
from typing import Any

from dcn_keras.answer import Answer
from dcn_keras.errors import InputError
from dcn_keras.explaining.trace import Trace, trace_answer
from dcn_keras.inference.options import NEVER_ABSTAIN, PredictionOptions
from dcn_keras.inference.predictor import BasePredictor
from dcn_keras.inference.requests import answer_request
from dcn_keras.utils.atomic_io import StrPath, open_atomically

_SUFFIXES = ".png", ".svg", ".pdf", ".html"


@dataclasses.dataclass(frozen=True)
class Explanation:
    """An answer, and a `Trace` from the model or from each member of an ensemble.

    A notebook displays it as a figure.
    """

    question: str
    answer: Answer
    traces: list[Trace] = dataclasses.field(repr=False)

    def save(self, path: StrPath) -> None:
        """Writes the figure as PNG, SVG, PDF or HTML, by the suffix of `path`."""
        suffix = Path(path).suffix.lower()
        if suffix not in _SUFFIXES:
            raise InputError(
                f"`output` must end in {', '.join(_SUFFIXES)}; received {str(path)!r}."
            )
        content = self._render("svg" if suffix == ".html" else suffix[1:])
        if suffix == ".html":
            head = b'<!doctype html><meta charset="utf-8"><title>Explanation</title>\n'
            content = head + content[content.index(b"<svg") :]
        with open_atomically(path, "wb") as file:
            file.write(content)

    def _repr_svg_(self) -> str:
        return self._render("svg").decode()

    def _render(self, file_format: str) -> bytes:
        from dcn_keras.explaining.figure import render_figure  # Matplotlib imports slowly.

        return render_figure(self.question, self.answer, self.traces, file_format)


def explain_answer(
    predictor: BasePredictor,
    question: str,
    context: str,
    output: StrPath | None = None,
    **options: Any,
) -> Explanation:
    """Answers one question, traces every member, and saves the figure if `output` is given.

    `options` are fields of `PredictionOptions`, such as `effort`. If the model abstains, the traces
    are those of the window that contains its best span.
    """
    if not isinstance(question, str) or not isinstance(context, str):
        raise InputError("`explain` takes one question and one context, both as text.")
    answer = best_span = answer_request(predictor, question, context, None, **options)
    if not answer.answer:
        options["no_answer_threshold"] = NEVER_ABSTAIN
        best_span = answer_request(predictor, question, context, None, **options)
    validated = PredictionOptions(**options)
    traces = [trace_answer(member, question, best_span, validated) for member in predictor.members]
    explanation = Explanation(question, answer, traces)
    if output is not None:
        explanation.save(output)
    return explanation
