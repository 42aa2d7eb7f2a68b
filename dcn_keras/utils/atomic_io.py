"""Atomic writes, directory locks and the cache directory.

A write goes into a private staging directory beside its target. The writer holds an `flock` on that
directory, which the kernel releases when the process dies, so an unlocked one is safe to delete.
"""

import contextlib
import errno
import fcntl
import json
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Literal

from dcn_keras.errors import InputError

StrPath = str | os.PathLike[str]
DISK_FULL_ERRNOS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_STAGING_SUFFIX = ".dcn-partial"
_DESCRIPTOR_PATH = re.compile(r"(?:/dev|/proc/(?P<pid>\d+)(?:/task/\d+)?)/fd/(?P<descriptor>\d+)")
_MAX_SYMLINK_DEPTH = 40


def get_cache_directory() -> Path:
    """Returns the directory for downloads and derived data, creating it if it does not exist."""
    path = Path(os.environ.get("DCN_CACHE_DIR") or Path.home() / ".cache" / "dcn_keras")
    path.mkdir(parents=True, exist_ok=True)
    return path


@contextlib.contextmanager
def write_atomically(path: StrPath) -> Iterator[Path]:
    """Yields a temporary path for a file or directory, and renames it to `path` on success.

    If the process dies, `path` has either its previous or its complete new contents. A replaced
    file keeps its mode and owner. A non-empty directory is never replaced: of two concurrent
    writers of a new directory, the first to finish wins and both succeed. A pipe, a device or an
    open descriptor such as /dev/stdout is appended to, never truncated or replaced.

    Raises:
        OSError: The write failed, for example on a full disk. Its `filename` is `path`.
    """
    path = Path(path)
    with _report_errors_for(path):
        if path.is_fifo() or path.is_char_device():
            yield path
        elif _is_stream(path):
            # The caller would truncate a redirected /dev/stdout by opening it.
            with _create_staging_directory(Path(tempfile.gettempdir())) as staging_directory:
                yield (temporary_path := staging_directory / path.name)
                with temporary_path.open("rb") as source, _open_stream(path, "wb") as stream:
                    shutil.copyfileobj(source, stream)
        else:
            with _stage_replacement(Path(os.path.realpath(path))) as temporary_path:
                yield temporary_path


@contextlib.contextmanager
def open_atomically(path: StrPath, mode: Literal["w", "wb"] = "w") -> Iterator[IO[Any]]:
    """Yields a file object for `path`, with the guarantees of `write_atomically`.

    Text mode uses UTF-8. Output to a pipe, a device or an open descriptor is streamed.
    """
    if mode not in ("w", "wb"):
        raise ValueError(f"`mode` must be 'w' or 'wb'; received {mode!r}.")
    path = Path(path)
    if _is_stream(path):
        with _report_errors_for(path), _open_stream(path, mode) as file:
            yield file
    else:
        with (
            write_atomically(path) as temporary_path,
            temporary_path.open(mode, encoding=_get_encoding(mode)) as file,
        ):
            yield file


def write_json(path: StrPath, value: Any) -> None:
    """Writes `value` to `path` atomically, as indented JSON."""
    with open_atomically(path) as file:
        file.write(json.dumps(value, indent=2) + "\n")


@contextlib.contextmanager
def lock_directory(directory: Path, wait: bool) -> Iterator[None]:
    """Creates `directory`, locks it exclusively, and deletes dead writers' temporary files in it.

    Raises:
        InputError: `wait` is false and the lock is already held.
    """
    directory.mkdir(parents=True, exist_ok=True)
    with _open_descriptor(directory) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise InputError(f"Another process is writing to {directory}.") from None
        _remove_orphans(directory)
        yield


@contextlib.contextmanager
def _stage_replacement(target: Path) -> Iterator[Path]:
    """Implements `write_atomically` for a regular file or a directory."""
    target.parent.mkdir(parents=True, exist_ok=True)
    previous_status = target.stat() if target.exists() else None
    with _create_staging_directory(target.parent) as staging_directory:
        temporary_path = staging_directory / target.name
        if previous_status and stat.S_ISREG(previous_status.st_mode):
            temporary_path.touch(mode=0o600)
        yield temporary_path

        for written_path in (temporary_path, *temporary_path.rglob("*")):
            if written_path.is_file():
                with _open_descriptor(written_path) as descriptor:
                    os.fsync(descriptor)
        if previous_status:
            # Only root may change an owner, and some file systems have no owners or modes.
            for user_id, group_id in (-1, previous_status.st_gid), (previous_status.st_uid, -1):
                with contextlib.suppress(OSError):
                    os.chown(temporary_path, user_id, group_id)
            with contextlib.suppress(OSError):
                temporary_path.chmod(stat.S_IMODE(previous_status.st_mode))
        try:
            temporary_path.replace(target)
        except OSError as error:
            lost_race = not previous_status and error.errno in (errno.ENOTEMPTY, errno.EEXIST)
            if not lost_race:
                raise


@contextlib.contextmanager
def _create_staging_directory(parent: Path) -> Iterator[Path]:
    """Yields a new, locked directory of mode 0700 in `parent`, and deletes it afterwards."""
    _remove_orphans(parent)
    while True:  # Another writer can delete the directory as an orphan before it is locked.
        directory = Path(tempfile.mkdtemp(_STAGING_SUFFIX, ".", parent))
        with contextlib.ExitStack() as stack:
            try:
                descriptor = stack.enter_context(_open_descriptor(directory))
            except FileNotFoundError:
                continue
            stack.callback(shutil.rmtree, directory, ignore_errors=True)
            with contextlib.suppress(OSError):  # Without lock support, no orphan is deleted either.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            if directory.exists():
                yield directory
                return


def _remove_orphans(directory: Path) -> None:
    """Deletes the staging directories in `directory` that no live writer has locked."""
    for path in directory.glob(f".*{_STAGING_SUFFIX}"):
        with contextlib.suppress(OSError), _open_descriptor(path) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()  # Releases up to 0.3.1 staged a file without a directory.


@contextlib.contextmanager
def _open_descriptor(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _match_descriptor_path(path: Path) -> re.Match[str] | None:
    """Follows symbolic links one at a time, and stops at an entry of a descriptor table."""
    for _ in range(_MAX_SYMLINK_DEPTH):
        path = Path(os.path.realpath(path.parent), path.name)
        if (match := _DESCRIPTOR_PATH.fullmatch(str(path))) or not path.is_symlink():
            return match
        path = path.parent / path.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))


def _is_stream(path: Path) -> bool:
    is_special_file = path.exists() and not path.is_file() and not path.is_dir()
    return is_special_file or _match_descriptor_path(path) is not None


def _open_stream(path: Path, mode: str) -> IO[Any]:
    """Opens a stream without truncation. A descriptor of this process keeps its file offset."""
    match = _match_descriptor_path(path)
    if match and match["pid"] in (None, str(os.getpid())):
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        return open(int(match["descriptor"]), mode, encoding=_get_encoding(mode), closefd=False)
    return path.open(mode.replace("w", "a"), encoding=_get_encoding(mode))


def _get_encoding(mode: str) -> str | None:
    return None if "b" in mode else "utf-8"


@contextlib.contextmanager
def _report_errors_for(path: Path) -> Iterator[None]:
    """Puts `path` into write errors that name a temporary file or no file."""
    try:
        yield
    except OSError as error:
        is_write_error = error.filename is None and error.errno in (*DISK_FULL_ERRNOS, errno.EBADF)
        if is_write_error or _STAGING_SUFFIX in f"{error.filename} {error.filename2}":
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
