"""Opening input files, with errors that name the file."""

import codecs
import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from dcn_keras.errors import InputError

_ENCODING_SAMPLE_BYTES = 1024


def is_gzipped(path: Path) -> bool:
    """Returns whether the name of `path` ends in `.gz`."""
    return path.suffix.lower() == ".gz"


def get_extension(path: Path) -> str:
    """Returns the lowercase extension of `path`, ignoring a final `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextlib.contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    """Converts a failure to read or decode `path` to an `InputError` that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}). Save it as UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is not a valid gzip file: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Opens a UTF-8 file, plain or gzipped, without translating its line endings."""
    with _open_utf8_bytes(path) as file:
        yield io.TextIOWrapper(file, encoding="utf-8-sig", newline="")


def read_text(path: Path, max_bytes: int) -> str:
    """Reads a UTF-8 file, and raises `InputError` as soon as its text exceeds `max_bytes`."""
    with _open_utf8_bytes(path) as file:
        content = file.read(len(codecs.BOM_UTF8) + max_bytes + 1).removeprefix(codecs.BOM_UTF8)
        if len(content) > max_bytes:
            raise InputError(f"{path} is longer than the limit of {max_bytes:,} bytes.")
        return content.decode()


@contextlib.contextmanager
def _open_utf8_bytes(path: Path) -> Iterator[Any]:
    open_file: Any = gzip.open if is_gzipped(path) else open
    with translate_read_errors(path), open_file(path, "rb") as file:
        if _is_utf16(file.peek(_ENCODING_SAMPLE_BYTES)[:_ENCODING_SAMPLE_BYTES]):
            raise InputError(f"{path} is not UTF-8 text (UTF-16 or UTF-32). Save it as UTF-8.")
        yield file


def _is_utf16(sample: bytes) -> bool:
    """Returns whether every second byte is a control character, as in alphabetic UTF-16 text.

    Such text is also valid UTF-8, so the decoder accepts it. Stray NULs and runs of NULs do not
    alternate with other bytes.
    """
    if len(sample) < 4 or sample.count(0) < 2:
        return False
    even, odd = sample[::2], sample[1::2]
    return any(
        sum(byte < 0x20 for byte in high) > 0.8 * len(high) and low.count(0) < 0.6 * len(low)
        for high, low in ((even, odd), (odd, even))
    )
