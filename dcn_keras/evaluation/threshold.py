"""Selection of the `no_answer_threshold` that maximizes F1."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from dcn_keras.data.records import Record
from dcn_keras.evaluation.squad import score_questions

_TIE_TOLERANCE = 1e-9  # Rounding error of a cumulative sum of F1 scores.


class ScoredSpan(Protocol):
    """The attributes of `Answer` that threshold selection reads."""

    @property
    def answer(self) -> str:
        """The text of the best span."""

    @property
    def no_answer_score(self) -> float:
        """The probability that the context holds no answer."""


def find_best_threshold(
    records: Sequence[Record], answers: Mapping[str, ScoredSpan]
) -> tuple[float, float]:
    """Finds the threshold with the highest F1, in O(n log n) time.

    A model abstains where `no_answer_score > threshold`, compared in float32.

    Args:
        records: Labelled questions. One that is not in `answers` scores 0.
        answers: Answers by id, computed without abstention.

    Returns:
        The threshold and its F1 in percent. The threshold is the midpoint between two adjacent
        scores, or 1.0 if it is best never to abstain. Of equally good thresholds it is the highest.
    """
    span_texts = {id_: answer.answer for id_, answer in answers.items()}
    _, span_f1 = np.array(score_questions(records, span_texts), float).T
    _, abstention_f1 = np.array(score_questions(records, dict.fromkeys(answers, "")), float).T
    is_predicted = np.array([record.id in answers for record in records])
    scores = [answers[record.id].no_answer_score for record in records if record.id in answers]

    # Candidate i answers the questions with scores up to levels[i]. A score of 0 never abstains.
    levels, level_indices = np.unique(np.array([0, *scores], np.float32), return_inverse=True)
    gains = np.bincount(level_indices, [0, *(span_f1 - abstention_f1)[is_predicted]])
    totals = abstention_f1.sum() + gains.cumsum()
    best = np.flatnonzero(totals >= totals.max() - _TIE_TOLERANCE)[-1]
    f1 = 100 * float(totals[best]) / len(records)
    if best == len(levels) - 1:
        return 1.0, f1
    lower, upper = levels[best : best + 2]
    midpoint = (lower + upper) / 2  # Between consecutive float32 values it can round to `upper`.
    return float(midpoint if midpoint < upper else lower), f1
