import gc
import os
import sqlite3  # noqa: F401  Otherwise TensorFlow 2.20 substitutes its SQLite, which lacks FTS5.

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import hypothesis
import numpy as np
import pytest
import tensorflow as tf
from support import generate_rows, write_json_lines

from dcn_keras import QuestionAnswerer
from dcn_keras.effort import EFFORTS

hypothesis.settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis.settings.load_profile("quick")

# Two logical devices simulate two GPUs.
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)

import small_models  # noqa: E402  Its tokenizers initialize the devices.

# Tracing allocates millions of long-lived objects, which each full collection would scan again.
gc.set_threshold(100_000)


@pytest.fixture(scope="module", autouse=True)
def _freeze_surviving_objects():
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _isolate_cache(tmp_path_factory):
    os.environ["DCN_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def fixed_efforts(monkeypatch):
    """Replaces the tuned values of each effort with those of `TEST_EFFORTS`."""
    for name, effort in small_models.TEST_EFFORTS.items():
        monkeypatch.setitem(EFFORTS, name, effort)


@pytest.fixture(scope="session")
def rows():
    return generate_rows(100)


@pytest.fixture(scope="session")
def data_file(rows, tmp_path_factory):
    return write_json_lines(tmp_path_factory.mktemp("data") / "questions.jsonl", rows)


@pytest.fixture(scope="session")
def tiny(rows):
    """A small LSTM model, trained enough that its scores are not near ties."""
    qa = QuestionAnswerer.from_config("tiny", rows, window=96)
    qa.fit(rows, epochs=25, verbose=0)
    return qa


@pytest.fixture(scope="session")
def tiny_preset(tiny, tmp_path_factory):
    directory = tmp_path_factory.mktemp("preset")
    tiny.save_to_preset(directory)
    return directory


@pytest.fixture(scope="session")
def tiny_export(tiny, tmp_path_factory):
    return tiny.export(tmp_path_factory.mktemp("export"))


@pytest.fixture(scope="session")
def joint():
    """A small `JointEncoder` model with random weights."""
    return QuestionAnswerer(
        small_models.create_joint_model(window=96), small_models.PIECE_TOKENIZER
    )


@pytest.fixture(scope="session")
def cascade():
    """A small cascade with random weights."""
    return small_models.create_cascade_answerer()


@pytest.fixture(scope="session")
def bundled():
    return QuestionAnswerer.from_preset("dcn_mini_en")


@pytest.fixture(scope="session")
def bundled_export(bundled, tmp_path_factory):
    return bundled.export(tmp_path_factory.mktemp("export"))
