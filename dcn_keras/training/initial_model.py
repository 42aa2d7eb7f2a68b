"""Loads the model of a run with `init_from`, and verifies that it has not changed."""

from pathlib import Path
from typing import Any

from dcn_keras.errors import InputError
from dcn_keras.inference.ensemble import create_ensemble
from dcn_keras.inference.predictor import SpanPredictor
from dcn_keras.presets import storage
from dcn_keras.presets.index import BUNDLED_DIRECTORY, find_preset
from dcn_keras.training.digests import digest_frozen_weights, digest_weights
from dcn_keras.training.migrations import create_legacy_bundled_predictor
from dcn_keras.training.run_directory import RunDirectory
from dcn_keras.utils.atomic_io import StrPath


def load_initial_model(
    directory: RunDirectory, init_from: StrPath, dtype: str
) -> tuple[SpanPredictor, dict[str, Any]]:
    """Returns the model to restore the checkpoint into, and the entries for `config.json`.

    Raises:
        InputError: If the run has a checkpoint, and started from another model.
    """
    predictor = _load_single_model(init_from, dtype)
    name, digest = str(Path(init_from)), digest_weights(predictor)
    if not directory.has_checkpoint:
        return predictor, {"init_from": name, "initial_weights": digest}

    stored_digest = directory.stored.get("initial_weights")  # Releases up to 0.3.1 lack it.
    if stored_digest != digest:
        directory.validate({"init_from": name})
        # An upgrade can replace a bundled model, which is not the user's change.
        is_bundled = find_preset(init_from).parent == BUNDLED_DIRECTORY
        if stored_digest and not is_bundled:
            raise InputError(
                f"{directory.path} holds a different run: its init_from model, {name}, has changed "
                "since the run started. Restore that model, or choose another output_dir."
            )
        frozen_digest = directory.stored.get("source_weights")
        needs_bundled = is_bundled and not directory.has_preset
        if needs_bundled and digest_frozen_weights(predictor) != frozen_digest:
            predictor = create_legacy_bundled_predictor(dtype)
    if directory.has_preset:
        predictor = _load_single_model(directory.path, dtype)
    return predictor, {"init_from": name, "initial_weights": stored_digest}


def _load_single_model(preset: StrPath, dtype: str) -> SpanPredictor:
    return create_ensemble(storage.load_preset(preset, dtype)).get_single_member()
