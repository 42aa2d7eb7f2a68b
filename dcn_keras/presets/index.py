"""`preset.json`: locating it, reading it and migrating its earlier formats."""

import contextlib
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dcn_keras.config import DEFAULT_PRESET
from dcn_keras.errors import InputError, summarize_error
from dcn_keras.presets import hub
from dcn_keras.utils.atomic_io import StrPath

FORMAT_VERSION = 5
INDEX_NAME = "preset.json"
BUNDLED_DIRECTORY = Path(__file__).parent

CORRUPTION_ERRORS = (
    *(OSError, EOFError, LookupError, TypeError, ValueError, RecursionError),
    *(zipfile.BadZipFile, zlib.error),
)


def find_preset(preset: StrPath | None) -> Path:
    """Returns a preset's directory. A local directory takes precedence over a bundled name.

    None selects the bundled default, whatever the working directory contains. The directory of a
    Hugging Face checkpoint has no `preset.json`.
    """
    if preset is None:
        return BUNDLED_DIRECTORY / DEFAULT_PRESET
    if (Path(preset) / INDEX_NAME).is_file():
        return Path(preset)
    bundled_names = sorted(path.parent.name for path in BUNDLED_DIRECTORY.glob(f"*/{INDEX_NAME}"))
    if preset in bundled_names:
        return BUNDLED_DIRECTORY / preset
    if hub.is_hub_name(preset) or hub.read_config(preset):
        return hub.download_files(preset, only_config=True)
    raise InputError(
        f"{preset} is neither a bundled preset ({', '.join(bundled_names)}) nor a directory with "
        f"a {INDEX_NAME}. A training run has one after its first epoch. A Hugging Face checkpoint "
        f"is {hub.HUB_PREFIX}OWNER/NAME, or a directory with its {hub.CONFIG_NAME}."
    )


def read_index(directory: Path) -> list[dict[str, Any]]:
    """Returns the description of each model in `directory`, in the current format."""
    with report_corruption(directory):
        index = json.loads((directory / INDEX_NAME).read_text(encoding="utf-8-sig"))
        if (version := index["format_version"]) <= FORMAT_VERSION:
            members = [index] if version == 1 else index["members"]
            if not members or any(Path(m["weights"]).name != m["weights"] for m in members):
                raise ValueError("its weights files must be in the same directory")
            # Format 3 renamed `reader`, and added `no_answer_threshold` to it.
            return members if version >= 3 else [m | {"inference": m["reader"]} for m in members]
    raise InputError(
        f"{directory} has format version {version}, newer than this release's {FORMAT_VERSION}. "
        "Upgrade dcn-keras."
    )


@contextlib.contextmanager
def report_corruption(directory: Path) -> Iterator[None]:
    """Converts a failure to parse the preset in `directory` to an InputError."""
    try:
        yield
    except CORRUPTION_ERRORS as error:
        reason = summarize_error(error)
        raise InputError(
            f"The model in {directory} is damaged ({type(error).__name__}: {reason})."
        ) from error
