"""A run's directory and its `config.json`, which a resumed run must agree with."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dcn_keras.errors import InputError
from dcn_keras.presets.index import INDEX_NAME
from dcn_keras.training.checkpoint import CHECKPOINT_NAME
from dcn_keras.training.migrations import IMPLIED_SETTINGS
from dcn_keras.utils.atomic_io import write_json

FORMAT_VERSION = 1
CONFIG_NAME = "config.json"
# A file can move, so the content of `embeddings` and `encoder` is compared in place of the path.
_MUTABLE_SETTINGS = "epochs", "max_steps", "precision", "embeddings", "encoder"
_MUTABLE_IF_NONZERO = "averaging", "dropout"  # At 0, the checkpoint has no state for them.


class RunDirectory:
    """The state of an output directory when a run starts or resumes.

    Attributes:
        path: The directory.
        stored: The migrated contents of `config.json`; empty for a new run.
        implied_settings: The entries of `stored` that the run's release did not have.
        has_checkpoint: Whether the run has saved a checkpoint.
        has_preset: Whether the run has saved a model.

    Raises:
        InputError: If the directory is neither empty nor a run that can resume.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        names = {file.name for file in path.glob("[!.]*")}
        if names and CONFIG_NAME not in names:
            raise InputError(f"{path} holds other files. Choose a new or empty output_dir.")
        stored = _read_config(path) if names else {}
        self.implied_settings = {
            name: value for name, value in IMPLIED_SETTINGS.items() if stored and name not in stored
        }
        self.stored = stored | self.implied_settings
        self.has_checkpoint = CHECKPOINT_NAME in names
        self.has_preset = INDEX_NAME in names
        if self.has_preset and not self.has_checkpoint:
            raise InputError(
                f"{path} has a model but no {CHECKPOINT_NAME}, so its run cannot resume. To train "
                f"that model further, pass --init_from={path} with another output_dir."
            )

    def validate(self, values: Mapping[str, Any]) -> None:
        """Raises an InputError if `values` differ from stored ones that must not change."""
        for name, value in values.items():
            stored_value = self.stored.get(name, value)
            is_mutable = name in _MUTABLE_SETTINGS or (
                name in _MUTABLE_IF_NONZERO and value and stored_value
            )
            if stored_value != value and not is_mutable:
                raise InputError(
                    f"{self.path} holds a different run: its {name} is {stored_value!r}, "
                    f"not {value!r}. Choose another output_dir."
                )

    def write_config(self, values: Mapping[str, Any]) -> None:
        """Writes `config.json`. Implied settings stay absent, so the same command resumes again."""
        explicit = {k: v for k, v in values.items() if k not in self.implied_settings}
        write_json(self.path / CONFIG_NAME, {"format_version": FORMAT_VERSION, **explicit})


def _read_config(directory: Path) -> dict[str, Any]:
    path = directory / CONFIG_NAME
    try:
        stored = json.loads(path.read_text(encoding="utf-8-sig"))
        is_newer = stored["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged, or is not a training run's.") from None
    if is_newer:
        raise InputError(f"The run in {directory} has a newer format. Upgrade dcn-keras.")
    return stored
