"""Metrics by question type, length, iteration count and score."""

import bisect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dcn_keras.data.records import Record
from dcn_keras.evaluation.squad import score_questions

_QUESTION_WORDS = re.compile(
    r"\b(how many|how much|how|what|when|where|which|who|whom|whose|why)\b"
)
_QUESTION_TYPE_ALIASES = {"whom": "who", "whose": "who", "how much": "how many"}
_SCORE_BIN_COUNT = 10


class ScoredPrediction(NamedTuple):
    """A question, its predicted text, and its metrics from 0 to 1.

    `answer` is the model's `Answer`, or None for a prediction that was read from a file.
    """

    record: Record
    text: str
    answer: Any
    exact_match: float
    f1: float


class GroupMetrics(NamedTuple):
    """A group's metrics in percent. `f1_margin` is half the width of the 95% interval of `f1`."""

    name: str
    total: int
    exact_match: float
    f1: float
    f1_margin: float


# Maps a prediction to the sort key and the name of its group.
_GroupKey = Callable[[ScoredPrediction], tuple[int, str]]


def score_predictions(
    records: Sequence[Record], texts: Mapping[str, str], answers: Mapping[str, Any]
) -> list[ScoredPrediction]:
    """Scores each record's predicted text. `answers` holds the model's `Answer`s, if any."""
    return [
        ScoredPrediction(record, texts.get(record.id, ""), answers.get(record.id), *scores)
        for record, scores in zip(records, score_questions(records, texts), strict=True)
    ]


def compute_breakdowns(predictions: Sequence[ScoredPrediction]) -> dict[str, list[GroupMetrics]]:
    """Returns the groups of each breakdown, by its title."""

    def group_by_length(get_text: Callable[[Record], str], *bin_edges: int) -> list[GroupMetrics]:
        return _summarize_groups(
            predictions, lambda p: _find_bin(len(get_text(p.record).split()), bin_edges)
        )

    types = _summarize_groups(predictions, lambda p: (0, classify_question(p.record.question)))
    breakdowns = {
        "Question type": sorted(types, key=lambda group: -group.total),
        "Document length, in words": group_by_length(
            lambda record: record.context, 1, 50, 100, 150, 200, 300, 1000
        ),
        "Question length, in words": group_by_length(
            lambda record: record.question, 1, 6, 9, 12, 15, 20
        ),
        "Answer length, in words": group_by_length(
            lambda record: record.answers[0].text if record.answers else "",
            0,
            1,
            2,
            3,
            4,
            6,
            11,
            21,
        ),
    }
    if model_predictions := [prediction for prediction in predictions if prediction.answer]:
        breakdowns["Iterations taken"] = _summarize_groups(
            model_predictions, lambda p: (p.answer.iterations, str(p.answer.iterations))
        )
    return breakdowns


def classify_question(question: str) -> str:
    """Returns the first English question word in `question`, or `other`."""
    match = _QUESTION_WORDS.search(" ".join(question.lower().split()))
    return _QUESTION_TYPE_ALIASES.get(match[1], match[1]) if match else "other"


def compute_calibration(
    predictions: Sequence[ScoredPrediction],
) -> list[tuple[float, GroupMetrics]]:
    """Bins a model's answers by score, and returns each bin's mean score in percent and metrics."""

    def find_score_bin(prediction: ScoredPrediction) -> tuple[int, str]:
        index = min(int(prediction.answer.score * _SCORE_BIN_COUNT), _SCORE_BIN_COUNT - 1)
        return index, f"{index / _SCORE_BIN_COUNT:.1f} to {(index + 1) / _SCORE_BIN_COUNT:.1f}"

    bins = _group_predictions((p for p in predictions if p.answer), find_score_bin)
    return [
        (100 * float(np.mean([p.answer.score for p in members])), _summarize_group(name, members))
        for name, members in bins.items()
    ]


def find_worst_errors(
    predictions: Sequence[ScoredPrediction], count: int
) -> list[ScoredPrediction]:
    """Returns `count` errors, by ascending F1 and then by descending score."""
    errors = [prediction for prediction in predictions if not prediction.exact_match]
    return sorted(errors, key=lambda p: (p.f1, -p.answer.score if p.answer else 0))[:count]


def _find_bin(value: int, bin_edges: Sequence[int]) -> tuple[int, str]:
    """Returns the index and the name of the bin of `value`, given each bin's lowest value."""
    index = bisect.bisect_right(bin_edges, value)
    low = bin_edges[index - 1]
    if index == len(bin_edges):
        return index, f"{low} or more"
    high = bin_edges[index] - 1
    return index, f"{low} to {high}" if high > low else str(low or "no answer")


def _group_predictions(
    predictions: Iterable[ScoredPrediction], key: _GroupKey
) -> dict[str, list[ScoredPrediction]]:
    groups: dict[tuple[int, str], list[ScoredPrediction]] = {}
    for prediction in predictions:
        groups.setdefault(key(prediction), []).append(prediction)
    return {name: members for (_, name), members in sorted(groups.items())}


def _summarize_groups(
    predictions: Sequence[ScoredPrediction], key: _GroupKey
) -> list[GroupMetrics]:
    groups = _group_predictions(predictions, key)
    return [_summarize_group(name, members) for name, members in groups.items()]


def _summarize_group(name: str, members: Sequence[ScoredPrediction]) -> GroupMetrics:
    exact_match, f1 = 100 * np.array([(p.exact_match, p.f1) for p in members]).T
    # The pseudo-observations 0 and 100 keep the interval of a few equal scores from collapsing.
    margin = 1.96 * np.std([*f1, 0, 100]) / len(f1) ** 0.5
    return GroupMetrics(name, len(f1), float(exact_match.mean()), float(f1.mean()), float(margin))
