import os
import sys

import pytest

from dcn_keras.cli import tensorflow_import


@pytest.mark.parametrize(
    ("feature", "user_value", "expected"),
    [("avx2", None, "1"), ("avx2", "0", "0"), ("asimd", None, None)],
)
def test_onednn_is_enabled_with_avx2_unless_the_user_has_chosen(
    monkeypatch, feature, user_value, expected
):
    monkeypatch.setattr(os, "environ", {"TF_ENABLE_ONEDNN_OPTS": user_value} if user_value else {})
    monkeypatch.setattr(tensorflow_import, "has_cpu_feature", feature.__eq__)
    monkeypatch.delitem(sys.modules, "tensorflow")
    tensorflow_import.enable_onednn()
    assert os.environ.get("TF_ENABLE_ONEDNN_OPTS") == expected
