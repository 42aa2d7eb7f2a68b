"""SQuAD's metrics: version 2.0's rules if any question is unanswerable, else version 1.1's."""

import re
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from dcn_keras.data.records import Record

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def score(records: Sequence[Record], predictions: Mapping[str, str]) -> dict[str, float]:
    """Returns `exact_match` and `f1` in percent, and `total`.

    A question with no prediction scores 0 and is counted in `missing`. Data with unanswerable
    questions also gets the same metrics with the prefixes `has_answer_` and `no_answer_`.
    """
    scores = score_questions(records, predictions)
    metrics = _average_scores("", scores)
    if has_unanswerable(records):
        for prefix, is_answerable in (("has_answer_", True), ("no_answer_", False)):
            subset = [
                question_scores
                for question_scores, record in zip(scores, records, strict=True)
                if bool(record.answers) == is_answerable
            ]
            if subset:
                metrics |= _average_scores(prefix, subset)
    if missing_count := sum(record.id not in predictions for record in records):
        metrics["missing"] = missing_count
    return metrics


def has_unanswerable(records: Sequence[Record]) -> bool:
    """Returns whether any record has no answer."""
    return not all(record.answers for record in records)


def score_questions(
    records: Sequence[Record], predictions: Mapping[str, str]
) -> list[tuple[float, float]]:
    """Returns the exact match and the F1 of each record, from 0 to 1."""
    is_version_2 = has_unanswerable(records)
    return [
        _score_question(record, predictions[record.id], is_version_2)
        if record.id in predictions
        else (0, 0)
        for record in records
    ]


def _score_question(record: Record, prediction: str, is_version_2: bool) -> tuple[float, float]:
    """Returns exact match and F1, each the maximum over the record's answers."""
    predicted = _normalize_words(prediction)
    references = [_normalize_words(label.text) for label in record.answers or ()]
    if is_version_2:
        references = [words for words in references if words] or [[]]
        if not predicted:
            return (1, 1) if references == [[]] else (0, 0)
    return float(predicted in references), max(_compute_f1(predicted, r) for r in references)


def _normalize_words(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split()


def _compute_f1(predicted: list[str], reference: list[str]) -> float:
    overlap = (Counter(predicted) & Counter(reference)).total()
    return 2 * overlap / (len(predicted) + len(reference)) if overlap else 0.0


def _average_scores(prefix: str, scores: Sequence[tuple[float, float]]) -> dict[str, float]:
    exact_match, f1 = (100 * fmean(column) for column in zip(*scores, strict=True))
    return {f"{prefix}exact_match": exact_match, f"{prefix}f1": f1, f"{prefix}total": len(scores)}
