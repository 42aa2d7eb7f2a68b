import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcn_keras import Answer
from dcn_keras.data import Label, Record
from dcn_keras.evaluation import score
from dcn_keras.evaluation.threshold import find_best_threshold

# The midpoint of these consecutive float32 values rounds to the upper one.
CONSECUTIVE_SCORES = [1 - 2.0**-24 * 3, 1 - 2.0**-24 * 2]


def create_examples(cases):
    """Converts (label, predicted text, no_answer_score) triples to records and answers."""
    records = [
        Record(str(index), "?", "text", (Label(label),) if label else ())
        for index, (label, _, _) in enumerate(cases)
    ]
    answers = {
        str(index): Answer(text, 0, len(text), 0.5, no_answer_score)
        for index, (_, text, no_answer_score) in enumerate(cases)
        if text is not None
    }
    return records, answers


def compute_f1(records, answers, threshold):
    texts = {
        id_: "" if np.float32(answer.no_answer_score) > np.float32(threshold) else answer.answer
        for id_, answer in answers.items()
    }
    return score(records, texts)["f1"]


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ([("x", "x", 0.25), ("", "y", 0.75)], (0.5, 100)),
        ([("x", "x", 0.25), ("y", "z", 0.75)], (1.0, 50)),
        ([("", "x", 0.5), ("", "y", 1.0)], (0.25, 100)),
        ([("x", "x", 0.5), ("", "y", 0.5)], (1.0, 50)),
        ([("", "x", 0.0)], (1.0, 0)),
        (
            [("x", "x", CONSECUTIVE_SCORES[0]), ("", "y", CONSECUTIVE_SCORES[1])],
            (CONSECUTIVE_SCORES[0], 100),
        ),
    ],
)
def test_find_best_threshold_returns_midpoint_or_one(cases, expected):
    assert find_best_threshold(*create_examples(cases)) == expected


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", "x", "x y", "the"]),
            st.sampled_from([None, "x", "y z", "the"]),
            st.sampled_from([0.0, 0.5, 1.0, *CONSECUTIVE_SCORES]) | st.floats(0, 1),
        ),
        min_size=1,
        max_size=12,
    )
)
def test_find_best_threshold_matches_brute_force(cases):
    records, answers = create_examples(cases)
    threshold, f1 = find_best_threshold(records, answers)
    candidates = [0, 1, *(answer.no_answer_score for answer in answers.values())]
    assert f1 == pytest.approx(max(compute_f1(records, answers, t) for t in candidates), abs=1e-6)
    assert f1 == pytest.approx(compute_f1(records, answers, threshold), abs=1e-6)
    assert 0 <= threshold <= 1
