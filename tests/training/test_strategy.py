import os
import subprocess
import sys

import pytest
import tensorflow as tf

from dcn_keras import QuestionAnswerer
from dcn_keras.training.strategy import log_devices, make_strategy


@pytest.mark.skipif(bool(tf.config.list_physical_devices("GPU")), reason="a GPU is usable")
def test_log_names_the_devices_and_an_unusable_gpu(rows, tmp_path, monkeypatch, caplog):
    with make_strategy().scope():
        model = QuestionAnswerer.from_config("tiny", rows, head="linear").model
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    caplog.set_level("INFO", "absl")
    log_devices(model)
    assert caplog.messages == ["Training on CPU:0, CPU:1 in float32; replica count 2."]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    log_devices(model)
    assert "[cuda] extra" in caplog.messages[-1]


@pytest.mark.parametrize(("user_value", "expected"), [(None, "true"), ("false", "false")])
def test_import_enables_gpu_memory_growth_by_default(user_value, expected):
    name = "TF_FORCE_GPU_ALLOW_GROWTH"
    environment = {k: v for k, v in (os.environ | {name: user_value}).items() if v is not None}
    command = [sys.executable, "-c", f"import os, dcn_keras; print(os.environ['{name}'])"]
    assert subprocess.check_output(command, env=environment, text=True).strip() == expected
