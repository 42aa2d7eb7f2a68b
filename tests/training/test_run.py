"""`dcn train`: interrupted, resumed, and on two workers."""

import contextlib
import json
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest
from support import DCN, get_free_port, wait_until, write_json_lines

from dcn_keras import InputError, QuestionAnswerer, evaluation
from dcn_keras.cli.main import run
from dcn_keras.training import monitor, run_saver
from dcn_keras.utils.atomic_io import lock_directory

# Exits as if killed, while writing the fourth checkpoint.
CRASH_PROGRAM = """
import os, numpy
from dcn_keras.cli.main import main
from dcn_keras.training import run_saver
run_saver.MIN_CHECKPOINT_INTERVAL, run_saver.MAX_CHECKPOINT_OVERHEAD = 0, float("inf")
savez, calls = numpy.savez, []
def save_or_crash(file, **arrays):
    calls.append(1)
    if len(calls) == 4:
        file.write(b"PK half"); file.flush(); os._exit(9)
    savez(file, **arrays)
numpy.savez = save_or_crash
main()
"""


def read_checkpoint(directory):
    with np.load(directory / "checkpoint.npz") as arrays:
        state = dict(arrays)
    return json.loads(str(state.pop("progress"))), state


def read_files(directory):
    return {path: path.read_bytes() for path in directory.glob("*.*")}


def create_arguments(data_file, directory, *flags):
    paths = f"--train_data={data_file}", f"--output_dir={directory}"
    return ["train", "--config=tiny", "--head=linear", *paths, *flags]


@pytest.fixture(scope="module")
def finished_run(data_file, tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    run(create_arguments(data_file, directory, "--max_steps=2"))
    return directory


def test_run_killed_while_saving_resumes_mid_epoch_with_identical_result(
    data_file, tmp_path, capsys
):
    flags = "--epochs=2", "--dropout=0.2", "--averaging=0.9", "--negative_rate=0.1"
    flags += "--gradient_positions=4", f"--validation_data={data_file}", f"--train_data={data_file}"
    reference, killed = tmp_path / "reference", tmp_path / "killed"
    arguments = ["train", "--config=tiny", *flags]
    run([*arguments, f"--output_dir={reference}"])
    output = capsys.readouterr()
    assert set(json.loads(output.out)) == {"epoch", "step", "loss", "val_exact_match", "val_f1"}
    assert all(text in output.err for text in ("loss", "questions/s", "left"))
    assert json.loads((reference / "config.json").read_text())["dropout"] == 0.2
    assert list(reference.glob("logs/events.out.tfevents.*"))

    command = [DCN[0], "-c", CRASH_PROGRAM, *arguments, f"--output_dir={killed}"]
    assert subprocess.run(command, timeout=300).returncode == 9
    assert read_checkpoint(killed)[0]["step"] == 3
    run([*arguments, f"--output_dir={killed}"])
    np.testing.assert_equal(read_checkpoint(killed)[1], read_checkpoint(reference)[1])
    weights = (QuestionAnswerer.from_preset(d).model.get_weights() for d in (killed, reference))
    np.testing.assert_equal(*weights)
    assert not list(killed.glob(".*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_saves_the_current_step_and_reaches_its_handler(
    data_file, tmp_path, monkeypatch, request, number
):
    previous_handler = signal.signal(number, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(number, previous_handler))

    def raise_signal_in_third_step(self, batch, logs=None):
        if batch == 2:
            signal.raise_signal(number)

    monkeypatch.setattr(run_saver, "MIN_CHECKPOINT_INTERVAL", 1e6)
    monkeypatch.setattr(monitor.ProgressMonitor, "on_train_batch_end", raise_signal_in_third_step)
    with pytest.raises(KeyboardInterrupt):
        run(create_arguments(data_file, tmp_path, "--batch_size=4"))
    assert read_checkpoint(tmp_path)[0]["step"] == 3
    assert signal.getsignal(number) is signal.default_int_handler


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--seed=1", "its seed is 0, not 1"),
        ("--averaging=0.9", "its averaging is 0.0, not 0.9"),
        ("--dropout=0.1", "its dropout is 0.0, not 0.1"),
        ("--max_steps=1", "has taken 2 steps"),
    ],
)
def test_resume_rejects_a_changed_setting(data_file, finished_run, flag, message):
    expected = read_files(finished_run)
    with pytest.raises(InputError, match=message):
        run(create_arguments(data_file, finished_run, flag))
    assert read_files(finished_run) == expected


def test_resume_rejects_changed_data(rows, finished_run, tmp_path):
    with pytest.raises(InputError, match="its train_data is"):
        run(create_arguments(write_json_lines(tmp_path / "data.jsonl", rows[1:]), finished_run))


def test_run_rejects_a_foreign_or_locked_directory(data_file, finished_run):
    with pytest.raises(InputError, match="holds other files"):
        run(create_arguments(data_file, data_file.parent))
    with (
        lock_directory(finished_run, wait=False),
        pytest.raises(InputError, match="Another process"),
    ):
        run(create_arguments(data_file, finished_run))


def test_model_without_checkpoint_is_not_overwritten(data_file, finished_run, tmp_path):
    directory = shutil.copytree(finished_run, tmp_path / "run")
    (directory / "checkpoint.npz").unlink()
    expected = read_files(directory)
    with pytest.raises(InputError, match=r"no checkpoint\.npz.*--init_from"):
        run(create_arguments(data_file, directory, "--max_steps=1"))
    assert read_files(directory) == expected


def test_resume_accepts_other_nonzero_averaging_and_dropout(data_file, tmp_path):
    run(create_arguments(data_file, tmp_path, "--max_steps=2", "--averaging=0.9", "--dropout=0.1"))
    before = read_checkpoint(tmp_path)[1]
    run(create_arguments(data_file, tmp_path, "--max_steps=3", "--averaging=0.1", "--dropout=0.3"))
    after = read_checkpoint(tmp_path)[1]
    name = next(name for name in after if name.endswith("kernel"))
    expected = 0.1 * before[f"{name}:average"] + 0.9 * after[name]
    np.testing.assert_allclose(after[f"{name}:average"], expected, atol=1e-6)
    assert QuestionAnswerer.from_preset(tmp_path).model.encoder.dropout.rate == 0.3


def test_init_from_is_identified_by_content(data_file, finished_run, tmp_path):
    initial, directory = QuestionAnswerer.from_preset(finished_run), tmp_path / "run"

    def train(source, *flags):
        paths = f"--init_from={source}", f"--train_data={data_file}", f"--output_dir={directory}"
        run(["train", *paths, *flags])

    train(finished_run, "--max_steps=2")
    tuned_weights = QuestionAnswerer.from_preset(directory).model.get_weights()
    pairs = zip(tuned_weights, initial.model.get_weights(), strict=True)
    assert 0 < max(np.abs(a - b).max() for a, b in pairs) < 0.002

    initial.save_to_preset(tmp_path / "moved")
    train(tmp_path / "moved", "--max_steps=3")
    assert read_checkpoint(directory)[0]["step"] == 3
    with pytest.raises(InputError, match="pool_size cannot be changed"):
        train(tmp_path / "moved", "--pool_size=3")

    initial.model.trainable_weights[0].assign_add(np.ones(initial.model.trainable_weights[0].shape))
    initial.save_to_preset(tmp_path / "moved")
    with pytest.raises(InputError, match=r"init_from model.*has changed"):
        train(tmp_path / "moved", "--max_steps=4")


def test_invalid_validation_question_is_rejected_before_training(data_file, tmp_path, rows):
    invalid = write_json_lines(tmp_path / "invalid.jsonl", [rows[0] | {"question": "why " * 900}])
    with pytest.raises(InputError, match="q0: question is longer"):
        run(create_arguments(data_file, tmp_path / "run", f"--validation_data={invalid}"))
    assert not list((tmp_path / "run").iterdir())


def test_nan_loss_stops_the_run_without_saving_a_model(data_file, tmp_path):
    with pytest.raises(InputError, match=r"NaN.*learning_rate"):
        run(create_arguments(data_file, tmp_path, "--learning_rate=1e38"))
    assert not (tmp_path / "preset.json").exists()


def test_preset_has_the_averaged_weights_of_the_best_epoch(
    data_file, tmp_path, monkeypatch, capsys
):
    scores = ({"exact_match": 0, "f1": f1} for f1 in (10, 30, 20))
    monkeypatch.setattr(evaluation, "score", lambda *_: next(scores))
    flags = "--averaging=0.9", f"--validation_data={data_file}"
    run(create_arguments(data_file, tmp_path, "--epochs=2", *flags))
    expected = read_checkpoint(tmp_path)[1]
    run(create_arguments(data_file, tmp_path, "--epochs=3", *flags))
    metrics = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert (metrics["epoch"], metrics["val_f1"]) == (2, 30)
    weight = QuestionAnswerer.from_preset(tmp_path).model.get_layer("pointer").weights[0]
    np.testing.assert_array_equal(weight, expected[f"{weight.path}:average"])


@contextlib.contextmanager
def start_two_workers(command):
    cluster = {"worker": [f"127.0.0.1:{get_free_port()}" for _ in range(2)]}
    tasks = [{"cluster": cluster, "task": {"type": "worker", "index": i}} for i in range(2)]
    workers = [
        subprocess.Popen(command, env=os.environ | {"TF_CONFIG": json.dumps(t)}) for t in tasks
    ]
    try:
        yield workers
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def test_two_workers_resume_and_match_one(data_file, tmp_path):
    # 100 questions in batches of 11 leave a last batch of one.
    flags = "--batch_size=11", "--epochs=4", "--learning_rate=0.001", "--averaging=0.5"
    flags += (f"--validation_data={data_file}",)
    command = [*DCN, *create_arguments(data_file, tmp_path / "two", *flags)]
    with start_two_workers(command) as workers:
        wait_until((tmp_path / "two/checkpoint.npz").exists, workers[0])
    assert 0 < read_checkpoint(tmp_path / "two")[0]["step"] < 40
    with start_two_workers(command) as workers:
        assert [worker.wait(300) for worker in workers] == [0, 0]

    run(create_arguments(data_file, tmp_path / "one", *flags))
    one, two = (read_checkpoint(tmp_path / name)[1] for name in ("one", "two"))
    # A bias of the scores cannot change the loss, so Adam amplifies its rounding errors.
    for name in (name for name in one if "kernel" in name or name == "iterations"):
        np.testing.assert_allclose(one[name], two[name], atol=1e-3)
    assert len(list((tmp_path / "two/logs").iterdir())) == 2  # The chief's, from each start.
