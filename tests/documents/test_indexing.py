import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

from dcn_keras import InputError, update_index
from dcn_keras.documents import indexing
from dcn_keras.documents.index_format import open_index
from dcn_keras.documents.retrieval import load_indexed_document, retrieve_passages

STOP_DURING_UPDATE = """
import os, signal
from dcn_keras.documents import indexing

indexing.read_document = lambda path: os.kill(os.getpid(), signal.SIGSTOP)
indexing.update_index("docs", "index")
"""


@pytest.fixture(autouse=True)
def _create_documents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    for name, text in {"a": "Ada built it.", "b": "Bram sold it.", "c": "Cleo left."}.items():
        Path(f"docs/{name}.txt").write_text(text)


def find_sources(question, directory="index"):
    with open_index(Path(directory)) as connection:
        return [passage.source for passage in retrieve_passages(connection, question, 10)]


def execute_sql(statement):
    with contextlib.closing(sqlite3.connect("index/index.sqlite", autocommit=True)) as connection:
        return connection.execute(statement).fetchall()


def test_update_reads_only_new_and_changed_files(monkeypatch):
    assert update_index("docs", "index") == (3, 0, 3, 0, 3)
    status = Path("docs/a.txt").stat()
    Path("docs/a.txt").write_text("Dov built it.")
    os.utime("docs/a.txt", ns=(status.st_atime_ns, status.st_mtime_ns))
    Path("docs/b.txt").unlink()
    Path("docs/e.txt").write_text("Edda came.")
    names, read_document = [], indexing.read_document
    monkeypatch.setattr(
        indexing, "read_document", lambda path: names.append(path.name) or read_document(path)
    )
    assert update_index("docs", "index") == (2, 1, 3, 0, 3)
    assert names == ["a.txt", "e.txt"]
    assert find_sources("Ada Bram") == []
    assert sorted(find_sources("Dov Cleo Edda")) == ["docs/a.txt", "docs/c.txt", "docs/e.txt"]
    assert execute_sql("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)") == []


def test_update_without_changes_writes_nothing_and_repeats_the_summary(caplog):
    Path("docs/empty.txt").touch()
    update_index("docs", "docs/index")
    inode = Path("docs/index/index.sqlite").stat().st_ino
    assert update_index("docs", "docs/index") == (0, 0, 3, 1, 3)
    assert Path("docs/index/index.sqlite").stat().st_ino == inode
    assert caplog.text.count("Skipped 1 file: docs/empty.txt") == 2


def test_another_spelling_of_a_path_updates_only_the_source():
    update_index("docs", "index")
    assert update_index(Path("docs").absolute(), "index").read == 0
    assert find_sources("Ada") == [str(Path("docs/a.txt").absolute())]


def test_previous_index_is_usable_during_an_update_and_after_a_kill():
    update_index("docs", "index")
    Path("docs/a.txt").write_text("Dov built it.")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen([sys.executable, "-c", STOP_DURING_UPDATE], env=environment) as process:
        try:
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            assert find_sources("Ada") == ["docs/a.txt"]
            with pytest.raises(InputError, match="Another process is writing"):
                update_index("docs", "index")
        finally:
            process.send_signal(signal.SIGKILL)
    assert find_sources("Ada") == ["docs/a.txt"]
    update_index("docs", "index")
    assert (find_sources("Ada"), find_sources("Dov")) == ([], ["docs/a.txt"])
    assert os.listdir("index") == ["index.sqlite"]


def test_update_without_readable_files_keeps_the_index():
    update_index("docs", "index")
    Path("unmounted").mkdir()
    with pytest.raises(InputError, match="No document could be read"):
        update_index("unmounted", "index")
    assert find_sources("Ada") == ["docs/a.txt"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "has format version 2"),
        ("PRAGMA application_id = 0", "was not written by `dcn index`"),
        ("DROP TABLE files", "delete it and index again"),
    ],
)
def test_unknown_database_is_neither_read_nor_replaced(statement, message):
    update_index("docs", "index")
    execute_sql(statement)
    with pytest.raises(InputError, match=message):
        find_sources("Ada")
    with pytest.raises(InputError, match=message):
        update_index("docs", "index")


def test_missing_index_raises_input_error():
    with pytest.raises(InputError, match="There is no index in docs"):
        find_sources("Ada", "docs")


def test_stored_format_1_can_be_searched_and_updated():
    directory = shutil.copytree(ROOT / "tests/stored/index-1", Path("index #1?"))
    with open_index(directory) as connection:
        [passage] = retrieve_passages(connection, "Who builds mills?", 1)
        document = load_indexed_document(connection, passage.file_id)
    assert (passage.source, document.get_page(passage.start)) == ("report.pdf", 2)
    assert document.text[passage.start :] == passage.text == "Zoë built the mill in Oslo."
    assert update_index("docs", directory) == (3, 1, 3, 0, 3)
    assert find_sources("Zoë Ada", directory) == ["docs/a.txt"]
