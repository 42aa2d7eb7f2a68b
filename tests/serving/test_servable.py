import pytest

from dcn_keras import InputError
from dcn_keras.serving.servable import load_servable


def test_load_servable_rejects_base_path_without_versions(tmp_path):
    with pytest.raises(InputError, match="no numbered version"):
        load_servable(tmp_path)


def test_load_servable_names_highest_version_if_it_is_damaged(tmp_path):
    for name in "9", "10":
        (tmp_path / name).mkdir()
    with pytest.raises(InputError, match=f"Cannot load {tmp_path / '10'}"):
        load_servable(tmp_path)
