import keras
import pandas as pd
import pytest
from keras import callbacks
from support import assert_same_weights

from dcn_keras import InputError, QuestionAnswerer

SMALL = {"head": "linear", "embedding_size": 8, "hidden_size": 8}


def test_tiny_config_learns_its_training_set(tiny, rows):
    assert tiny.evaluate(rows)["f1"] >= 85


def test_fit_supports_standard_callbacks_and_validation_split(rows, tmp_path):
    qa = QuestionAnswerer.from_config("tiny", rows, **SMALL)
    standard_callbacks = [
        callbacks.EarlyStopping("val_f1", min_delta=200, patience=2),
        callbacks.ReduceLROnPlateau(factor=0.5, min_delta=200, patience=1),
        callbacks.ModelCheckpoint(tmp_path / "{epoch}.weights.h5", save_weights_only=True),
        callbacks.CSVLogger(tmp_path / "log.csv"),
        callbacks.TensorBoard(tmp_path / "logs"),
        callbacks.TerminateOnNaN(),
    ]
    options = {"validation_split": 0.2, "learning_rate": 0.01, "epochs": 9, "verbose": 0}
    history = qa.fit(pd.DataFrame(rows), callbacks=standard_callbacks, **options).history
    assert set(history) == {"loss", "val_loss", "val_exact_match", "val_f1", "learning_rate"}
    assert history["learning_rate"] == pytest.approx([0.01, 0.01, 0.005])
    assert list(pd.read_csv(tmp_path / "log.csv").val_f1) == pytest.approx(history["val_f1"])
    assert (tmp_path / "3.weights.h5").exists()
    assert list(tmp_path.glob("logs/validation/events.*"))


def test_learning_rate_scheduler_controls_the_updates(rows):
    qa, snapshots = QuestionAnswerer.from_config("tiny", rows, **SMALL), []
    scheduler = callbacks.LearningRateScheduler(lambda epoch: [0.01, 0.0, 0.01][epoch])
    recorder = callbacks.LambdaCallback(
        on_epoch_end=lambda *_: snapshots.append([w.tolist() for w in qa.model.get_weights()])
    )
    qa.fit(rows[:16], callbacks=[scheduler, recorder], epochs=3, schedule="linear", verbose=0)
    assert snapshots[0] == snapshots[1] != snapshots[2]


def test_checkpoint_and_early_stopping_get_the_averaged_weights(rows, tmp_path):
    options = {"averaging": 0.99, "batch_size": 4, "learning_rate": 0.02, "verbose": 0}
    reference = QuestionAnswerer.from_config("tiny", rows, **SMALL)
    reference.fit(rows, epochs=1, **options)  # Ends with the averaged weights.

    qa = QuestionAnswerer.from_config("tiny", rows, **SMALL)
    first_epoch_callbacks = [
        callbacks.EarlyStopping(min_delta=200, patience=1, restore_best_weights=True),
        callbacks.ModelCheckpoint(tmp_path / "{epoch}.keras"),
    ]
    history = qa.fit(rows, rows, first_epoch_callbacks, **options).history
    assert_same_weights(qa.model, reference.model, 1e-6)
    assert_same_weights(keras.saving.load_model(tmp_path / "1.keras"), qa.model)
    assert qa.evaluate(rows)["f1"] == history["val_f1"][0]
    batches = qa.batches(rows, batch_size=4)
    loss = qa.model.evaluate(batches.dataset(), steps=batches.steps_per_epoch, verbose=0)
    assert loss == pytest.approx(history["val_loss"][0], rel=1e-5)


def test_backup_and_restore_resumes_from_the_raw_weights(rows, tmp_path):
    def train(*extra_callbacks):
        qa = QuestionAnswerer.from_config("tiny", rows, **SMALL)
        # Each epoch is one batch of all rows, so their order does not matter.
        options = {"epochs": 30, "max_steps": 20, "averaging": 0.9, "verbose": 0}
        return qa.model, qa.fit(rows[:8], callbacks=extra_callbacks, **options).epoch

    backup = callbacks.BackupAndRestore(str(tmp_path), delete_checkpoint=False)
    train(backup, callbacks.EarlyStopping("loss", min_delta=200, patience=9))
    model, epochs = train(backup)
    assert epochs == list(range(10, 20))
    for actual, expected in zip(model.weights, train()[0].weights, strict=True):
        if not actual.path.endswith("bias"):  # Adam amplifies a zero gradient's rounding error.
            assert actual.numpy() == pytest.approx(expected.numpy(), abs=1e-4)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"pool_size": 8}, "pool_size cannot be changed"),
        ({"precision": "float32"}, "precision cannot be changed"),
        ({"epochs": "3"}, "epochs must be an integer"),
        ({"max_answer_tokens": 20.5}, "max_answer_tokens must be an integer"),
        ({"steps_per_epoch": 3}, "no setting `steps_per_epoch`"),
        ({"validation_split": 1}, "validation_split must be"),
        ({"validation_split": 0.001}, "selects no whole context"),
    ],
)
def test_fit_rejects_invalid_setting(rows, overrides, message):
    with pytest.raises(InputError, match=message):
        QuestionAnswerer.from_config("tiny", rows, **SMALL).fit(rows, **overrides)
