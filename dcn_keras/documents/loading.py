"""Reads files and directories, and skips the files that cannot be read."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from absl import logging

from dcn_keras.documents.document import Document
from dcn_keras.documents.reading import DocumentError, get_source, read_document
from dcn_keras.errors import InputError
from dcn_keras.utils.atomic_io import StrPath
from dcn_keras.utils.terminal import replace_control_characters

Paths = StrPath | Iterable[StrPath]

_IGNORED_PREFIXES = ".", "~$"  # Hidden files, and Word's lock files.
_MAX_NAMES_PER_REASON = 20


def load_documents(paths: Paths) -> list[Document]:
    """Reads the files and directories in `paths`, and logs one summary of the skipped files.

    Raises:
        InputError: If a path does not exist, or no file can be read.
    """
    return list(iterate_documents(paths))


def iterate_documents(paths: Paths) -> Iterator[Document]:
    """Like `load_documents`, but with one file in memory at a time. `paths` is checked at once."""
    return _read_files(list_document_files(paths))


def list_document_files(paths: Paths) -> list[Path]:
    """Returns each file of `paths` once. Directories are searched recursively, in sorted order.

    In a directory, hidden names and links to directories are ignored. The result includes what
    `read_document` rejects, so that it can be reported.
    """
    values = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not isinstance(values, Iterable):
        raise InputError(f"`paths` must be one or more paths; received {paths!r}.")
    files: dict[str, Path] = {}
    for value in values:
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"`paths` must be one or more paths; received {value!r}.")
        if not os.path.exists(value):
            raise InputError(f"There is no file or directory {get_source(value)[:500]!r}.")
        for path in _walk_directory(Path(value)) if os.path.isdir(value) else [Path(value)]:
            files.setdefault(os.path.realpath(path), path)
    return list(files.values())


def summarize_skipped_files(errors: Sequence[DocumentError]) -> str:
    """Returns one line that names the files of `errors`, grouped by reason."""
    sources: dict[str, list[str]] = {}
    for error in errors:
        sources.setdefault(error.reason, []).append(error.source)
    groups = []
    for reason, names in sources.items():
        omitted_count = len(names) - _MAX_NAMES_PER_REASON
        suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
        groups.append(f"{', '.join(names[:_MAX_NAMES_PER_REASON])}{suffix} ({reason})")
    summary = f"Skipped {len(errors):,} file{'s' * (len(errors) != 1)}: {'; '.join(groups)}."
    return replace_control_characters(summary)


def _walk_directory(directory: Path) -> list[Path]:
    paths: list[Path] = []
    entries = os.walk(directory, onerror=lambda error: paths.append(Path(error.filename)))
    for parent, directory_names, file_names in entries:
        directory_names[:] = [n for n in directory_names if not n.startswith(_IGNORED_PREFIXES)]
        paths += (Path(parent, n) for n in file_names if not n.startswith(_IGNORED_PREFIXES))
    return sorted(paths)


def _read_files(paths: Sequence[Path]) -> Iterator[Document]:
    errors = []
    for path in paths:
        try:
            yield read_document(path)
        except DocumentError as error:
            errors.append(DocumentError(error.source, error.reason))  # Without its traceback.
    if len(errors) == len(paths):
        detail = summarize_skipped_files(errors) if errors else "The paths contain no files."
        raise InputError(f"No document could be read. {detail}")
    if errors:
        logging.warning("%s", summarize_skipped_files(errors))
