import pytest
from support import PUBLIC_DATA, requires_public_data

from dcn_keras.data import Label, Record, load_records
from dcn_keras.data.predictions import read_predictions
from dcn_keras.evaluation import score


def create_record(id_, *answers):
    return Record(id_, "?", "text", tuple(map(Label, answers)))


@pytest.mark.parametrize(
    ("prediction", "answers", "exact_match", "f1"),
    [
        ("The  Nile!", ["nile"], 100, 100),
        ("blue blue river", ["blue sea", "a blue blue"], 0, 80),
        ("theatre", ["atre"], 0, 0),
        ("1902–11", ["190211"], 0, 0),  # Only ASCII punctuation is dropped.
        ("the", ["."], 100, 0),  # Version 1.1 gives no F1 for two empty answers.
    ],
)
def test_score_follows_squad_normalization(prediction, answers, exact_match, f1):
    expected = {"exact_match": exact_match, "f1": f1, "total": 1}
    assert score([create_record("a", *answers)], {"a": prediction}) == pytest.approx(expected)


def test_score_reports_unanswerable_and_missing_questions():
    result = score(
        [create_record("a"), create_record("b"), create_record("c", "x"), create_record("d")],
        {"a": "", "b": "x", "c": ""},
    )
    assert (result["f1"], result["has_answer_f1"], result["missing"]) == (25, 0, 1)
    assert result["no_answer_exact_match"] == pytest.approx(100 / 3)


@requires_public_data
@pytest.mark.parametrize(
    ("system", "exact_match", "f1"),
    [
        ("v1.1-bert", 86.2062, 92.1956),
        ("v1.1-match_lstm", 67.6348, 76.7556),
        ("v1.1-logistic_regression_baseline", 40.1419, 50.9815),
        ("v2.0-bert", 78.7417, 81.7753),
    ],
)
def test_score_matches_the_official_scripts(system, exact_match, f1):
    records = load_records(PUBLIC_DATA / f"squad/dev-{system[:4]}.json.gz")
    result = score(records, read_predictions(PUBLIC_DATA / f"predictions/{system}.json.gz"))
    assert (result["exact_match"], result["f1"]) == pytest.approx((exact_match, f1), abs=1e-4)
