"""The numbered version directories under a model's base path."""

import re
from pathlib import Path
from typing import Any

from tensorflow.core.protobuf import saved_model_pb2

from dcn_keras.errors import InputError
from dcn_keras.utils.atomic_io import open_atomically

_HIGHEST_VERSION_FILE = ".highest_version"
_VERSION_PATTERN = re.compile(r"[0-9]{1,18}")


def list_versions(base_path: Path) -> dict[int, Path]:
    """Returns the path of each version under `base_path`, by version number."""
    paths = (path for path in base_path.iterdir() if _VERSION_PATTERN.fullmatch(path.name))
    return {int(path.name): path for path in paths}


def read_meta_graph(model_directory: Path) -> Any:
    """Returns the graph and signatures of a SavedModel, as a `MetaGraphDef`."""
    serialized = (model_directory / "saved_model.pb").read_bytes()
    return saved_model_pb2.SavedModel.FromString(serialized).meta_graphs[0]


def reserve_version(base_path: Path) -> int:
    """Returns a number above every existing or deleted version. The caller locks `base_path`."""
    path = base_path / _HIGHEST_VERSION_FILE
    text = path.read_text("utf-8-sig", "replace").strip() if path.exists() else "0"
    if not _VERSION_PATTERN.fullmatch(text):
        raise InputError(
            f"{path} must contain the highest version number exported so far; found {text[:20]!r}. "
            "Correct it, or delete it to continue from the highest existing version."
        )
    version = 1 + max([int(text), *list_versions(base_path)])
    with open_atomically(path) as file:
        file.write(f"{version}\n")
    return version
