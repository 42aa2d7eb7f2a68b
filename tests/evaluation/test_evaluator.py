import pytest

from dcn_keras import Answer, InputError
from dcn_keras.data import Label, Record
from dcn_keras.evaluation import evaluate

RECORDS = [Record("a", "Who?", "Oslo", (Label("Oslo"),)), Record("b", "Why?", "Oslo", ())]
ANSWERS = [
    ("a", Answer("", 0, 0, 0.25, 0.25, best_span_text="Oslo")),
    ("b", Answer("Oslo", 0, 4, 0.25, 0.75)),
]


def test_best_threshold_uses_the_spans_of_abstained_answers():
    metrics = evaluate(RECORDS, iter(ANSWERS))
    assert (metrics["f1"], metrics["best_threshold"], metrics["best_f1"]) == (0, 0.5, 100)


def test_best_threshold_requires_scores_and_unanswerable_questions():
    assert "best_threshold" not in evaluate(RECORDS, [("a", "Oslo"), ("b", "")])
    assert "best_threshold" not in evaluate(RECORDS[:1], ANSWERS[:1])


def test_best_threshold_reproduces_best_f1(tiny, rows):
    unanswerable = [row | {"context": "Nothing is known.", "answers": []} for row in rows[20:30]]
    data = rows[:20] + unanswerable
    metrics = tiny.evaluate(data, no_answer_threshold=0.0)
    assert metrics["best_f1"] > metrics["f1"]
    f1 = tiny.evaluate(data, no_answer_threshold=metrics["best_threshold"])["f1"]
    assert f1 == pytest.approx(metrics["best_f1"])


def test_report_path_is_validated_before_predictions_are_consumed(tmp_path):
    predictions = iter(ANSWERS)
    with pytest.raises(InputError, match=r"ends in \.html; received .*out\.txt"):
        evaluate(RECORDS, predictions, tmp_path / "out.txt")
    assert list(predictions) == ANSWERS
