"""Converts one file to a `Document`, within the limits on its size."""

import contextlib
import gzip
import importlib
import io
import itertools
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from dcn_keras.data.file_io import get_extension, is_gzipped
from dcn_keras.documents import limits
from dcn_keras.documents.document import Document
from dcn_keras.documents.limits import UnreadableContentError
from dcn_keras.errors import InputError
from dcn_keras.utils.atomic_io import StrPath

# The module in `formats` for each extension.
_FORMATS = {
    **dict.fromkeys(("", ".txt", ".text", ".rst", ".log"), "text_file"),
    **dict.fromkeys((".md", ".markdown"), "markdown_file"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html_file"),
    ".pdf": "pdf_file",
    ".docx": "word_file",
    ".eml": "email_file",
}
_PAGE_SEPARATOR = "\n\n"


class DocumentError(InputError):
    """A file from which no text can be read.

    Attributes:
        source: The file's name.
        reason: The cause, as a phrase.
    """

    def __init__(self, source: str, reason: str) -> None:
        super().__init__(source, reason)
        self.source = source
        self.reason = reason

    def __str__(self) -> str:
        return f"Cannot read {self.source}: {self.reason}."


def get_source(path: StrPath) -> str:
    """Returns `path` as valid Unicode, with escapes for the bytes that are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def read_document(path: StrPath) -> Document:
    """Reads one file, or raises a `DocumentError`."""
    source = get_source(path)
    with _translate_errors(source):
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe or a device could block.
            is_locked = stat.S_ISDIR(status.st_mode) and not os.access(path, os.R_OK)
            raise UnreadableContentError("Permission denied" if is_locked else "not a regular file")
        _get_format(source)
        limits.validate_size(status.st_size)
        content = Path(path).read_bytes()
    return parse_document(content, source)


def parse_document(content: bytes, source: str) -> Document:
    """Parses a file's bytes in the format that the extension of `source` names."""
    with _translate_errors(source):
        module = importlib.import_module(f"dcn_keras.documents.formats.{_get_format(source)}")
        limits.validate_size(len(content))
        if is_gzipped(Path(source)):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.MAX_FILE_BYTES + 1)
            limits.validate_size(len(content), is_decompressed=True)
        result = module.extract_text(content) if content else ""
        if isinstance(result, str):
            document = Document(result, source)
        else:
            lengths = (len(page) + len(_PAGE_SEPARATOR) for page in result[:-1])
            offsets = tuple(itertools.accumulate(lengths, initial=0))
            document = Document(_PAGE_SEPARATOR.join(result), source, offsets)
        limits.validate_length(len(document.text))
        if not document.text.strip():
            raise UnreadableContentError("empty")
        return document


def _get_format(source: str) -> str:
    if (name := _FORMATS.get(get_extension(Path(source)))) is None:
        raise UnreadableContentError("unsupported file type")
    return name


@contextlib.contextmanager
def _translate_errors(source: str) -> Iterator[None]:
    try:
        yield
    except UnreadableContentError as error:
        raise DocumentError(source, str(error)) from None
    except MemoryError:
        raise DocumentError(source, "out of memory") from None
    except ImportError:
        raise
    except Exception as error:  # A parser can raise any type for malformed input.
        raise DocumentError(source, getattr(error, "strerror", None) or "damaged") from error
