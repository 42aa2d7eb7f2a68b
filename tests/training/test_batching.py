import pytest
from support import ROOT

from dcn_keras import QuestionAnswerer
from dcn_keras.cli.main import run

LONG_ANSWERS = ROOT / "tests/cases/files/long-answer.jsonl"
LABEL_TOKEN_COUNT = 67


def create_answerer():
    return QuestionAnswerer.from_config("tiny", LONG_ANSWERS, head="linear", window=96)


def test_fine_tuned_model_returns_long_labels_whole(tmp_path, caplog):
    qa = create_answerer()
    assert qa.evaluate(LONG_ANSWERS)["exact_match"] == 0
    qa.fit(LONG_ANSWERS, epochs=40, verbose=0)
    qa.save_to_preset(tmp_path)
    assert qa.evaluate(LONG_ANSWERS)["exact_match"] == 100
    assert QuestionAnswerer.from_preset(tmp_path).evaluate(LONG_ANSWERS)["exact_match"] == 100
    assert f"Raised max_answer_tokens from 32 to {LABEL_TOKEN_COUNT}" in caplog.text


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"max_answer_tokens": 100}, (300, 100)),
        ({"max_answer_tokens": 20}, (96, 20)),
        ({"window": 150}, (150, 50)),
        ({"window": 400}, (400, LABEL_TOKEN_COUNT)),
    ],
)
def test_explicit_limit_is_kept_and_longer_labels_are_counted(limits, expected, caplog):
    qa = create_answerer()
    qa.batches(LONG_ANSWERS, **limits)
    assert (qa.model.limits.window, qa.model.limits.max_answer_tokens) == expected
    assert ("2 of 2 labels exceed" in caplog.text) == (expected[1] < LABEL_TOKEN_COUNT)


def test_labels_beyond_the_encoder_limit_are_counted(caplog):
    qa = create_answerer()
    qa.model.encoder.max_window = 120
    qa.batches(LONG_ANSWERS)
    assert "2 of 2 labels exceed max_answer_tokens=40" in caplog.text


def test_question_dropout_shortens_the_questions():
    qa = create_answerer()
    full, short = (qa.batches(LONG_ANSWERS, question_dropout=p).get_batch(0)[0] for p in (0, 1))
    assert short["question_ids"].shape[1] < full["question_ids"].shape[1]


def test_init_from_accepts_limits(tmp_path):
    create_answerer().save_to_preset(tmp_path / "initial")
    paths = f"--init_from={tmp_path / 'initial'}", f"--output_dir={tmp_path / 'run'}"
    run(["train", *paths, f"--train_data={LONG_ANSWERS}", "--max_answer_tokens=250"])
    limits = QuestionAnswerer.from_preset(tmp_path / "run").model.limits
    assert (limits.window, limits.max_answer_tokens) == (750, 250)
