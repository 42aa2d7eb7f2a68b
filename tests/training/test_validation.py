import json

import keras
import pytest
from support import write_json_lines

from dcn_keras import QuestionAnswerer
from dcn_keras.cli.main import run


@pytest.fixture(scope="module")
def mixed_rows(rows):
    """32 answerable questions, and 32 unanswerable ones."""
    unanswerable = {"question": "Why not?", "answers": []}
    return rows[:32] + [row | unanswerable | {"id": f"n{row['id']}"} for row in rows[:32]]


def test_calibrated_threshold_makes_every_copy_score_val_f1(mixed_rows, tmp_path):
    qa = QuestionAnswerer.from_config("tiny", mixed_rows, head="linear")
    checkpoint = keras.callbacks.ModelCheckpoint(tmp_path / "model.keras")
    history = qa.fit(mixed_rows, mixed_rows, [checkpoint], epochs=12, verbose=0).history
    qa.save_to_preset(tmp_path / "preset")
    copies = [
        qa,
        QuestionAnswerer.from_preset(tmp_path / "preset"),
        QuestionAnswerer(keras.saving.load_model(tmp_path / "model.keras"), qa.tokenizer),
    ]
    for copy in copies:
        scores = copy.evaluate(mixed_rows)
        assert (scores["f1"], scores["no_answer_f1"]) == (history["val_f1"][-1], 100)
        assert copy.model.no_answer_threshold == history["no_answer_threshold"][-1]
    assert qa.evaluate(mixed_rows, no_answer_threshold=1)["no_answer_f1"] == 0


def test_early_stopping_restores_the_threshold_of_its_epoch(mixed_rows):
    qa = QuestionAnswerer.from_config("tiny", mixed_rows, head="linear")
    stopping = keras.callbacks.EarlyStopping(min_delta=200, patience=8, restore_best_weights=True)
    history = qa.fit(mixed_rows, mixed_rows, [stopping], epochs=9, verbose=0).history
    assert qa.evaluate(mixed_rows)["f1"] == history["val_f1"][0]
    first, *_, last = history["no_answer_threshold"]
    assert qa.model.no_answer_threshold == first != last


def test_stored_threshold_applies_if_all_validation_questions_are_answerable(rows):
    qa = QuestionAnswerer.from_config("tiny", rows, head="linear")
    qa.model.no_answer_threshold = 0.0
    history = qa.fit(rows, rows, epochs=2, verbose=0).history
    assert qa.model.no_answer_threshold == 0
    assert history["val_f1"][-1] == qa.evaluate(rows)["f1"] == 0
    assert qa.evaluate(rows, no_answer_threshold=1)["f1"] > 0


def test_run_stores_the_threshold_of_its_best_epoch(mixed_rows, tmp_path, capsys):
    data = write_json_lines(tmp_path / "data.jsonl", mixed_rows)
    paths = f"--train_data={data}", f"--validation_data={data}", f"--output_dir={tmp_path / 'run'}"
    run(["train", "--config=tiny", "--head=linear", "--averaging=0.9", *paths])
    metrics = json.loads(capsys.readouterr().out)
    qa = QuestionAnswerer.from_preset(tmp_path / "run")
    assert qa.evaluate(data)["f1"] == metrics["val_f1"]
    assert qa.model.no_answer_threshold == metrics["no_answer_threshold"]
