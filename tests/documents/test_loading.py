import os
import subprocess
import sys

import hypothesis
import pytest
from hypothesis import strategies

from dcn_keras import Document, InputError, load_documents
from dcn_keras.documents import DocumentError, iterate_documents, summarize_skipped_files


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "b.txt", "a/c.md", ".git/d.txt", ".e.txt", "~$f.docx":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Text")
    return tmp_path


def test_directory_gives_each_visible_file_once_in_order(directory, caplog):
    (directory / "a/loop").symlink_to(directory)
    (directory / "link.txt").symlink_to("b.txt")
    assert load_documents([".", "b.txt"]) == [Document("Text", "a/c.md"), Document("Text", "b.txt")]
    assert load_documents(".e.txt") == [Document("Text", ".e.txt")]
    assert not caplog.records


def test_unreadable_files_are_skipped_and_named_in_one_summary(directory, caplog):
    (directory / "bad\x1b.pdf").write_text("Text")
    (directory / "empty.txt").touch()
    (directory / "self.txt").symlink_to("self.txt")
    (directory / "zero.txt").symlink_to("/dev/zero")
    os.mkfifo(directory / "pipe.txt")
    assert len(load_documents(".")) == 2
    assert caplog.messages == [
        "Skipped 5 files: bad .pdf (damaged); empty.txt (empty); pipe.txt, zero.txt (not a "
        "regular file); self.txt (Too many levels of symbolic links)."
    ]


def test_summary_counts_the_names_that_it_omits():
    summary = summarize_skipped_files([DocumentError(f"{n}.png", "type") for n in range(25)])
    assert summary.endswith("19.png and 5 more (type).")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems require Unicode names")
def test_source_is_valid_unicode(directory):
    (directory / "a" / os.fsdecode(b"caf\xe9.txt")).write_text("Text")
    assert load_documents("a")[-1].source == r"a/caf\xe9.txt"


def test_iterate_documents_checks_paths_at_once_and_reads_lazily(directory):
    with pytest.raises(InputError, match="no file or directory 'missing'"):
        iterate_documents(["b.txt", "missing"])
    documents = iterate_documents(".")
    next(documents)
    (directory / "b.txt").write_text("Changed")
    assert next(documents).text == "Changed"


def test_load_documents_raises_without_any_document(tmp_path):
    with pytest.raises(InputError, match="contain no files"):
        load_documents(tmp_path)
    (tmp_path / "a.txt").touch()
    with pytest.raises(InputError, match=r"No document could be read.*a\.txt \(empty\)"):
        load_documents(tmp_path)
    with pytest.raises(InputError, match="must be one or more paths"):
        load_documents(None)


def test_import_does_not_load_tensorflow_or_parsers():
    names = "{'tensorflow', 'pypdfium2', 'docx', 'lxml', 'bs4'}"
    code = f"import sys, dcn_keras.documents; print({names} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Before.\n\nOne. Ada won. Two.\n\nAfter.", "One. Ada won. Two."),
        (f"{'a ' * 200}end. Ada won.\n{'b ' * 200}", "Ada won."),
        (f"{'a' * 300} Ada {'b' * 300}", "Ada"),
    ],
    ids=["paragraph", "sentence", "word"],
)
def test_passage_ends_at_the_strongest_boundary(text, expected):
    start, end = Document(text).find_passage(text.index("Ada"), text.index("Ada") + 3)
    assert text[start:end] == expected


@hypothesis.given(*[strategies.text("a. \n", max_size=400)] * 2)
def test_passage_contains_its_span(before, after):
    start, end = Document(f"{before}X{after}").find_passage(len(before), len(before) + 1)
    assert len(before) - 250 <= start <= len(before) < end <= len(before) + 251
