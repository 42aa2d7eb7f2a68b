import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from dcn_keras.errors import InputError
from dcn_keras.utils.atomic_io import lock_directory, open_atomically, write_atomically, write_json

WRITE_STATEMENTS = {
    "path": "with write_atomically(path) as temporary_path: temporary_path.write_text(text)",
    "file": "with open_atomically(path) as file: file.write(text)",
}


def run_python(code, path, **options):
    prelude = "import os, sys; from dcn_keras.utils.atomic_io import *; path = sys.argv[1]"
    command = [sys.executable, "-c", f"{prelude}\n{code}", path]
    return subprocess.run(command, timeout=60, text=True, **options)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("api", WRITE_STATEMENTS)
@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"])
@pytest.mark.parametrize(("mode", "expected_prefix"), [("a", "old\n"), ("w", "")])
def test_write_to_redirected_stdout_appends_in_order(tmp_path, api, path, mode, expected_prefix):
    log = tmp_path / "log"
    log.write_text("old\n")
    (tmp_path / "link").symlink_to("/dev/stdout")
    code = f"print('before'); text = 'new\\n'\n{WRITE_STATEMENTS[api]}\nprint('after')"
    with log.open(mode) as file:
        run_python(code, tmp_path / path, stdout=file, check=True)
    assert log.read_text() == f"{expected_prefix}before\nnew\nafter\n"


@pytest.mark.parametrize("api", WRITE_STATEMENTS)
def test_write_to_piped_stdout_reaches_reader(api):
    code = f"text = 'new'\n{WRITE_STATEMENTS[api]}"
    assert run_python(code, "/dev/stdout", capture_output=True).stdout == "new"


def test_write_to_descriptor_of_another_process_appends(tmp_path):
    log = tmp_path / "log"
    log.write_text("old\n")
    with log.open("a") as file:
        run_python("write_json(path, 1)", f"/proc/{os.getpid()}/fd/{file.fileno()}", check=True)
    assert log.read_text() == "old\n1\n"


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755, 0o400], ids=oct)
def test_overwrite_keeps_mode_and_temporary_file_is_private(tmp_path, mode):
    path = tmp_path / "file"
    path.touch()
    path.chmod(mode)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("new")
        assert get_mode(temporary_path) & 0o077 == 0
    assert (path.read_text(), get_mode(path)) == ("new", mode)


def test_new_file_has_default_mode_and_utf8_text(tmp_path):
    with open_atomically(tmp_path / "new" / ("n" * 255)) as file:
        file.write("Zoë")
    (tmp_path / "reference").touch()
    [path] = (tmp_path / "new").iterdir()
    assert (path.read_bytes(), get_mode(path)) == (b"Zo\xc3\xab", get_mode(tmp_path / "reference"))


def test_write_through_symlink_replaces_its_target(tmp_path):
    (tmp_path / "link").symlink_to("file")
    with open_atomically(tmp_path / "link", "wb") as file:
        file.write(b"\xff")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "file").read_bytes() == b"\xff"


def test_failed_write_keeps_previous_contents(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), open_atomically(path):
        raise KeyboardInterrupt
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {path: "old"}


def test_cleanup_keeps_temporary_file_of_live_writer(tmp_path):
    with write_atomically(tmp_path / "first") as temporary_path:
        temporary_path.write_text("first")
        with lock_directory(tmp_path, wait=True):
            write_json(tmp_path / "second", 2)
    assert (tmp_path / "first").read_text() == "first"


def test_concurrent_writes_in_one_directory_all_succeed(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda index: write_json(tmp_path / f"{index % 4}", index % 4), range(200)))
    contents = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert contents == {f"{index}": f"{index}\n" for index in range(4)}


def test_first_of_two_concurrent_directory_writes_wins(tmp_path):
    path = tmp_path / "directory"
    with write_atomically(path) as slow_path, write_atomically(path) as fast_path:
        (slow_path / "slow").mkdir(parents=True)
        (fast_path / "fast").mkdir(parents=True)
    assert sorted(tmp_path.rglob("*")) == [path, path / "fast"]


def test_existing_directory_is_not_replaced(tmp_path):
    path = tmp_path / "directory"
    (path / "old").mkdir(parents=True)
    with pytest.raises(OSError, match=f"not empty: '{path}'$"), write_atomically(path) as new_path:
        new_path.mkdir()
    assert sorted(tmp_path.rglob("*")) == [path, path / "old"]


def test_next_write_removes_temporary_files_of_killed_writer(tmp_path):
    code = "with write_atomically(path) as p: p.write_text('x'); os.kill(os.getpid(), 9)"
    assert run_python(code, tmp_path / "weights").returncode == -9
    (tmp_path / ".weights-of-0.3.1.0123abcd.dcn-partial").touch()
    assert len(list(tmp_path.iterdir())) == 2
    write_json(tmp_path / "other", 1)
    assert [path.name for path in tmp_path.iterdir()] == ["other"]


@pytest.mark.parametrize("api", WRITE_STATEMENTS)
def test_file_size_limit_error_names_target(tmp_path, api):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"
    code = f"{limit}; text = 'x' * 100\n{WRITE_STATEMENTS[api]}"
    stderr = run_python(code, tmp_path / "file", capture_output=True).stderr
    assert stderr.endswith(f"File too large: '{tmp_path / 'file'}'\n")
    assert not list(tmp_path.iterdir())


def test_full_device_error_names_target():
    with pytest.raises(OSError, match="No space left on device: '/dev/full'") as error:
        write_json("/dev/full", 1)
    assert error.value.errno == errno.ENOSPC


def test_second_lock_without_wait_raises_input_error(tmp_path):
    with (
        lock_directory(tmp_path, wait=False),
        pytest.raises(InputError, match="Another process"),
        lock_directory(tmp_path, wait=False),
    ):
        pass
