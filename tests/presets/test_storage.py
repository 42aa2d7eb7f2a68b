import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from small_models import sample_inputs
from support import assert_same_weights

from dcn_keras import InputError, QuestionAnswerer
from dcn_keras.presets.index import FORMAT_VERSION


@pytest.fixture
def directory(tiny_preset, tmp_path):
    return shutil.copytree(tiny_preset, tmp_path / "preset")


@pytest.mark.parametrize("name", ["tiny", "joint", "cascade"])
def test_round_trip_keeps_the_model_and_the_tokenizer(request, name, rng, tmp_path, monkeypatch):
    qa = request.getfixturevalue(name)
    monkeypatch.setattr(qa.model, "no_answer_threshold", 0.25)
    qa.save_to_preset(tmp_path)
    loaded = QuestionAnswerer.from_preset(tmp_path)
    assert (loaded.model.limits, loaded.model.no_answer_threshold) == (qa.model.limits, 0.25)
    assert_same_weights(loaded.model, qa.model)
    inputs, text = sample_inputs(rng), tf.constant(["Ada built\nthe mill."])
    np.testing.assert_array_equal(loaded.model(inputs)["scores"], qa.model(inputs)["scores"])
    np.testing.assert_array_equal(loaded.tokenizer(text).ids, qa.tokenizer(text).ids)


def test_quantized_archive_replaces_the_previous_one(tiny, directory):
    [previous_archive] = directory.glob("*.npz")
    previous_size = previous_archive.stat().st_size
    tiny.save_to_preset(directory, quantize=True)
    [archive] = directory.glob("*.npz")
    assert archive.stat().st_size < previous_size / 2
    assert_same_weights(QuestionAnswerer.from_preset(directory).model, tiny.model, 0.01)


def test_interrupted_save_keeps_the_model_and_the_next_save_removes_its_archive(
    tiny, directory, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    (directory / "weights-mine.npz").touch()
    with monkeypatch.context() as patch:
        patch.setattr("dcn_keras.presets.storage.write_json", interrupt)
        with pytest.raises(KeyboardInterrupt):
            tiny.save_to_preset(directory, quantize=True)
    assert_same_weights(QuestionAnswerer.from_preset(directory).model, tiny.model)

    tiny.save_to_preset(directory)
    [member] = json.loads((directory / "preset.json").read_text())["members"]
    assert {path.name for path in directory.glob("*.npz")} == {
        member["weights"],
        "weights-mine.npz",
    }


def test_next_save_removes_the_partial_archive_of_a_killed_save(tiny, directory):
    program = f"""
import os, numpy
from dcn_keras import QuestionAnswerer
qa = QuestionAnswerer.from_preset({str(directory)!r})
numpy.savez = lambda file, **_: (file.write(bytes(100_000)), file.flush(), os._exit(9))
qa.save_to_preset({str(directory)!r})
"""
    file_count = len(list(directory.iterdir()))
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9
    assert len(list(directory.iterdir())) > file_count
    tiny.save_to_preset(directory)
    assert len(list(directory.iterdir())) == file_count


def edit_index(directory, format_version=FORMAT_VERSION, **changes):
    [member] = json.loads((directory / "preset.json").read_text())["members"]
    index = {"format_version": format_version, "members": [member | changes]}
    (directory / "preset.json").write_text(json.dumps(index))


def edit_archive(directory, transform):
    [path] = directory.glob("*.npz")
    path.write_bytes(transform(path.read_bytes()))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (
            lambda d: edit_index(d, FORMAT_VERSION + 1),
            f"format version {FORMAT_VERSION + 1}.*Upgrade",
        ),
        (lambda d: edit_index(d, kind="os.system"), "damaged"),
        (lambda d: edit_index(d, network={"pool_size": 7}), "damaged"),
        (lambda d: edit_index(d, inference={"no_answer_threshold": "high"}), "no_answer_threshold"),
        (lambda d: edit_index(d, weights="../elsewhere.npz"), "damaged"),
        (lambda d: (d / "preset.json").write_text("{"), "damaged"),
        (lambda d: (d / "preset.json").write_text("[" * 100_000), "damaged"),
        (lambda d: (d / "preset.json").unlink(), "neither a bundled preset"),
        (lambda d: next(d.glob("*.npz")).unlink(), "damaged"),
        (lambda d: edit_archive(d, lambda b: b[:5000]), "damaged"),
        (lambda d: edit_archive(d, lambda b: b""), "damaged"),
        (lambda d: edit_archive(d, lambda b: b[:9000] + b"flip" + b[9004:]), "damaged"),
        (lambda d: np.savez(next(d.glob("*.npz")), vocabulary=np.array([print])), "damaged"),
    ],
)
def test_corrupt_preset_raises_input_error(directory, corrupt, message):
    corrupt(directory)
    with pytest.raises(InputError, match=message):
        QuestionAnswerer.from_preset(directory)
