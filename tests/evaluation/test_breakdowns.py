import pandas as pd
import pytest

from dcn_keras import evaluation
from dcn_keras.data import load_records
from dcn_keras.evaluation import breakdowns


def test_breakdowns_agree_with_pandas(rows):
    records = load_records(rows)
    texts = {r.id: r.answers[0].text if i % 4 else "Oslo" for i, r in enumerate(records)}
    tables = breakdowns.compute_breakdowns(breakdowns.score_predictions(records, texts, {}))
    frame = pd.DataFrame(
        {"type": r.question.split()[0].lower(), "f1": evaluation.score([r], texts)["f1"]}
        for r in records
    )
    expected = frame.groupby("type").f1.mean().to_dict()
    assert {group.name: group.f1 for group in tables["Question type"]} == pytest.approx(expected)
    overall_f1 = evaluation.score(records, texts)["f1"]
    for groups in tables.values():
        assert sum(group.f1 * group.total for group in groups) == pytest.approx(
            overall_f1 * len(rows)
        )
    assert [group.name for group in tables["Answer length, in words"]] == ["1", "2"]


@pytest.mark.parametrize(
    ("question", "expected_type"),
    [("In WHAT year?", "what"), ("How  much is it?", "how many"), ("Show somewhat.", "other")],
)
def test_classify_question_returns_the_first_question_word(question, expected_type):
    assert breakdowns.classify_question(question) == expected_type
