"""Creates an index, or updates it for the files that changed."""

import contextlib
import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from absl import logging
from tqdm import tqdm

from dcn_keras.documents.index_format import FILE_NAME, SCHEMA, open_index
from dcn_keras.documents.loading import Paths, list_document_files, summarize_skipped_files
from dcn_keras.documents.passages import split_passages
from dcn_keras.documents.reading import DocumentError, get_source, read_document
from dcn_keras.errors import InputError
from dcn_keras.utils.atomic_io import StrPath, lock_directory, write_atomically


class IndexSummary(NamedTuple):
    """The counts of an update.

    Attributes:
        read: The files that were new or changed, and so were read.
        removed: The files that were dropped from the index.
        documents: The files whose text is now in the index.
        skipped: The files that cannot be read.
        passages: The passages that are now in the index.
    """

    read: int
    removed: int
    documents: int
    skipped: int
    passages: int


class _FileState(NamedTuple):
    source: str
    fingerprint: str


def update_index(paths: Paths, directory: StrPath) -> IndexSummary:
    """Makes the index in `directory` hold exactly the files and directories in `paths`.

    Only new and changed files are read. The previous index stays usable until the new one is
    complete, even if the process is killed. Files that cannot be read are logged in one summary.

    Raises:
        InputError: If no file can be read, or another process is updating the index.
    """
    directory = Path(directory)
    files = {os.fsencode(os.path.realpath(path)): path for path in list_document_files(paths)}
    files.pop(os.fsencode(os.path.realpath(directory / FILE_NAME)), None)
    states = {key: _FileState(get_source(p), _get_fingerprint(p)) for key, p in files.items()}
    with lock_directory(directory, wait=False):
        stored = _read_states(directory)
        removed = stored.keys() - states.keys()
        changed = [
            key
            for key, state in states.items()
            if key not in stored or stored[key].fingerprint != state.fingerprint
        ]
        is_current = bool(stored) and stored == states
        with open_index(directory) if is_current else _edit_copy(directory) as connection:
            if not is_current:
                _delete_and_rename(connection, stored, states)
            for key in tqdm(changed, unit=" files", disable=None if changed else True):
                _insert_file(connection, key, files[key], states[key])
            query = "SELECT source, skip_reason FROM files WHERE skip_reason NOTNULL ORDER BY 1"
            errors = [DocumentError(*row) for row in connection.execute(query)]
            if errors:
                logging.warning("%s", summarize_skipped_files(errors))
            if len(errors) == len(files):
                raise InputError(f"No document could be read, so {directory} is unchanged.")
            [passage_count] = connection.execute("SELECT count(*) FROM passages").fetchone()
    document_count = len(files) - len(errors)
    return IndexSummary(len(changed), len(removed), document_count, len(errors), passage_count)


def _get_fingerprint(path: Path) -> str:
    """Includes the status change time, which an edit that preserves the mtime also advances."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _read_states(directory: Path) -> dict[bytes, _FileState]:
    if not (directory / FILE_NAME).exists():
        return {}
    with open_index(directory) as connection:
        rows = connection.execute("SELECT path, source, fingerprint FROM files")
        return {key: _FileState(*state) for key, *state in rows}


@contextlib.contextmanager
def _edit_copy(directory: Path) -> Iterator[sqlite3.Connection]:
    """Yields a connection to a copy of the index, which replaces it on success."""
    path = directory / FILE_NAME
    with write_atomically(path) as temporary_path:
        if exists := path.exists():
            shutil.copyfile(path, temporary_path)
        try:
            with contextlib.closing(sqlite3.connect(temporary_path)) as connection:
                # A failure discards the copy, so it needs no journal.
                connection.executescript(
                    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; "
                    "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
                    + ("" if exists else SCHEMA)
                )
                yield connection
                if not exists:  # Merges FTS5's segments. Later updates merge incrementally.
                    connection.execute("INSERT INTO search (search) VALUES ('optimize')")
                connection.commit()
        except sqlite3.DatabaseError as error:
            raise InputError(f"Cannot update {path}: {error}.") from None


def _delete_and_rename(
    connection: sqlite3.Connection, stored: dict[bytes, _FileState], states: dict[bytes, _FileState]
) -> None:
    """Deletes changed and removed files, and updates the source of those with a new spelling."""
    for key, (source, fingerprint) in stored.items():
        if key not in states or states[key].fingerprint != fingerprint:
            connection.execute("DELETE FROM files WHERE path = ?", [key])
        elif states[key].source != source:
            statement = "UPDATE files SET source = ? WHERE path = ?"
            connection.execute(statement, [states[key].source, key])


def _insert_file(connection: sqlite3.Connection, key: bytes, path: Path, state: _FileState) -> None:
    statement = "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)"
    try:
        document = read_document(path)
    except DocumentError as error:
        connection.execute(statement, [key, *state, "[]", error.reason])
        return
    values = [key, *state, json.dumps(document.page_offsets), None]
    file_id, title = connection.execute(statement, values).lastrowid, Path(state.source).stem
    connection.executemany(
        "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)",
        ((file_id, start, title, text) for start, text in split_passages(document.text)),
    )
