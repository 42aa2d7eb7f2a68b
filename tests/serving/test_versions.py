import pytest

from dcn_keras import InputError
from dcn_keras.serving.versions import reserve_version


def test_version_number_is_never_reused(tmp_path):
    assert reserve_version(tmp_path) == 1
    (tmp_path / "7").mkdir()
    assert reserve_version(tmp_path) == 8
    (tmp_path / "7").rmdir()
    assert reserve_version(tmp_path) == 9


@pytest.mark.parametrize("contents", [b"", b"seven", b"-3", b"\xff\x00", b"9" * 30])
def test_damaged_highest_version_file_raises_input_error(tmp_path, contents):
    (tmp_path / ".highest_version").write_bytes(contents)
    with pytest.raises(InputError, match=r"\.highest_version must contain the highest version"):
        reserve_version(tmp_path)
    assert (tmp_path / ".highest_version").read_bytes() == contents
