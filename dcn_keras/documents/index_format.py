"""The stored format of an index: one SQLite file, which is replaced whole and never modified."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from dcn_keras.errors import InputError

FILE_NAME = "index.sqlite"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"DCNi")

SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};

CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,  -- Absolute, without symbolic links.
    source TEXT NOT NULL,
    fingerprint TEXT NOT NULL,  -- Changes whenever the file does.
    page_offsets TEXT NOT NULL,  -- A JSON list.
    skip_reason TEXT  -- NULL unless the file could not be read.
);
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    file_id INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    start INTEGER NOT NULL,  -- The offset in the document's text, in code points.
    title TEXT NOT NULL,  -- The file's name without its extension.
    text TEXT NOT NULL
);
CREATE INDEX passages_by_file ON passages (file_id, start);

CREATE VIRTUAL TABLE search USING fts5(
    title, text, content = passages, content_rowid = id,
    tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER after_insert AFTER INSERT ON passages BEGIN
    INSERT INTO search (rowid, title, text) VALUES (new.id, new.title, new.text);
END;
CREATE TRIGGER after_delete AFTER DELETE ON passages BEGIN
    INSERT INTO search (search, rowid, title, text) VALUES ('delete', old.id, old.title, old.text);
END;
"""


@contextlib.contextmanager
def open_index(directory: Path) -> Iterator[sqlite3.Connection]:
    """Yields a read-only connection to a snapshot of the index, which an update does not affect.

    Raises:
        InputError: If `directory` has no index, a damaged one, or one of another format version.
    """
    path = directory / FILE_NAME
    if not path.is_file():
        raise InputError(f"There is no index in {directory}. Create one with `dcn index`.")
    uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    try:
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as connection:
            [application_id] = connection.execute("PRAGMA application_id").fetchone()
            [version] = connection.execute("PRAGMA user_version").fetchone()
            if application_id != _APPLICATION_ID:
                raise InputError(f"{path} was not written by `dcn index`.")
            if version != FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, but this release reads version "
                    f"{FORMAT_VERSION}. Upgrade dcn-keras, or delete the file and index again."
                )
            yield connection
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"Cannot read {path}: {error}. If it is damaged, delete it and index again."
        ) from None
