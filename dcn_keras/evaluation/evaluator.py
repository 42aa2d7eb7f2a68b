"""Evaluation of a model's answers or of predicted texts."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path

from dcn_keras.answer import Answer
from dcn_keras.data.records import Record
from dcn_keras.errors import InputError
from dcn_keras.evaluation.breakdowns import score_predictions
from dcn_keras.evaluation.report import render_report
from dcn_keras.evaluation.squad import has_unanswerable, score
from dcn_keras.evaluation.threshold import find_best_threshold
from dcn_keras.utils.atomic_io import StrPath, open_atomically


def evaluate(
    records: Sequence[Record],
    predictions: Iterable[tuple[str, str | Answer]],
    report: StrPath | None = None,
) -> dict[str, float]:
    """Returns the metrics of `score`, and optionally writes a report.

    Args:
        records: Labelled questions.
        predictions: Pairs of an id and a text or an `Answer`. If all are `Answer`s and a record is
            unanswerable, the metrics also include `best_threshold` and `best_f1`.
        report: The path of an HTML report. It is validated before `predictions` is consumed.
    """
    if report:
        validate_report_path(Path(report))
    by_id = dict(predictions)
    answers = {id_: value for id_, value in by_id.items() if not isinstance(value, str)}
    texts = {id_: value if isinstance(value, str) else value.answer for id_, value in by_id.items()}
    metrics = score(records, texts)
    if answers and len(answers) == len(texts) and has_unanswerable(records):
        spans = {
            id_: dataclasses.replace(answer, answer=vars(answer)["best_span_text"])
            for id_, answer in answers.items()
        }
        metrics["best_threshold"], metrics["best_f1"] = find_best_threshold(records, spans)
    if report:
        page = render_report(metrics, score_predictions(records, texts, answers))
        with open_atomically(report, "wb") as file:
            file.write(page.encode(errors="replace"))  # A prediction can hold a lone surrogate.
    return metrics


def validate_report_path(path: Path) -> None:
    """Requires an HTML extension, so that a mistyped path cannot overwrite a data file."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"`report` must be a file that ends in .html; received {str(path)!r}.")
