"""Word vectors in GloVe's text format, with a cache of downloads and parsed tables."""

import hashlib
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from dcn_keras.data.file_io import open_text, translate_read_errors
from dcn_keras.errors import InputError
from dcn_keras.text.tokenizers import WordTokenizer
from dcn_keras.utils.atomic_io import get_cache_directory, write_atomically
from dcn_keras.utils.downloads import guard_download

_GLOVE_REPOSITORY, _GLOVE_FILE = "stanfordnlp/glove", "glove.840B.300d.zip"
_DECIMAL = re.compile(r"-?\d\.\d+(e-?\d+)?")


class WordVectors(NamedTuple):
    """Words, and their float16 table in the order of the ids of `WordTokenizer(words)`."""

    words: list[str]
    table: np.ndarray


def load_vectors(source: str) -> WordVectors:
    """Returns the vectors of a file, or of `"glove"`. The table is a read-only memory map."""
    path = _download_glove() if source == "glove" else Path(source)
    with translate_read_errors(path):
        file_status = path.stat()
    cache_key = f"{path.resolve()} {file_status.st_size} {file_status.st_mtime_ns}"
    directory = (
        get_cache_directory() / f"vectors-{hashlib.sha256(cache_key.encode()).hexdigest()[:16]}"
    )
    if not directory.exists():
        with write_atomically(directory) as temporary_path:
            temporary_path.mkdir()
            _write_cache(path, temporary_path)
    words = (directory / "words").read_bytes().decode().split("\n")
    table = np.memmap(directory / "table", np.float16, "r")
    return WordVectors(words, table.reshape(len(words) + WordTokenizer.RESERVED_IDS, -1))


def _download_glove() -> Path:
    from huggingface_hub import hf_hub_download

    with guard_download("GloVe (--embeddings also takes a file of vectors)"):
        return Path(hf_hub_download(_GLOVE_REPOSITORY, _GLOVE_FILE))


def _read_lines(path: Path) -> Iterator[str]:
    if path.suffix.lower() != ".zip":
        with open_text(path) as file:
            yield from file
        return
    try:
        with translate_read_errors(path), zipfile.ZipFile(path) as archive:
            if len(names := archive.namelist()) != 1:
                raise InputError(
                    f"{path} holds {len(names)} files. Extract it and pass one of them."
                )
            yield from io.TextIOWrapper(archive.open(names[0]), encoding="utf-8-sig", newline="")
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is not a valid zip file: {error}.") from None


def _write_cache(path: Path, directory: Path) -> None:
    words: dict[str, None] = {}
    with (directory / "table").open("wb") as table:
        entries = _read_entries(path)
        for line_number, word, values in tqdm(
            entries, "Reading vectors", unit=" words", mininterval=2
        ):
            try:
                vector = np.array(values, np.float32).astype(np.float16)
                if not np.isfinite(vector).all():
                    raise ValueError("a value is not finite")
            except ValueError as error:
                raise InputError(f"{path}, line {line_number}: {error}.") from None
            if not words:
                table.write(bytes(vector.nbytes * WordTokenizer.RESERVED_IDS))
            if word not in words:
                words[word] = None
                table.write(vector.tobytes())
    if not words:
        raise InputError(f"{path} holds no word vectors.")
    (directory / "words").write_bytes("\n".join(words).encode())


def _read_entries(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    """Yields line numbers, words and values. The first entry sets the number of values."""
    dimension = 0
    for line_number, line in enumerate(_read_lines(path), 1):
        cells = [cell for cell in line.rstrip("\r\n").replace("\t", " ").split(" ") if cell]
        is_header = (
            line_number == 1 and len(cells) == 2 and "".join(cells).isdigit()
        )  # As in word2vec.
        if cells and not is_header:
            dimension = dimension or max(len(cells) - 1, 1)
            # Some of GloVe 840B's words hold spaces, but none ends in a decimal number.
            if len(cells) <= dimension or (
                len(cells) > dimension + 1 and _DECIMAL.fullmatch(cells[-dimension - 1])
            ):
                raise InputError(
                    f"{path}, line {line_number}: expected a word and {dimension} numbers."
                )
            yield line_number, " ".join(cells[:-dimension]), cells[-dimension:]
