"""A run's `checkpoint.npz`: the trainable weights, the optimizer state and the progress."""

import dataclasses
import json
import zipfile
from pathlib import Path
from typing import Any

import keras
import numpy as np

from dcn_keras.errors import InputError
from dcn_keras.models.presets import named_weights
from dcn_keras.training.callbacks import validate_finite
from dcn_keras.training.optimizer import Adam
from dcn_keras.utils.atomic_io import open_atomically

CHECKPOINT_NAME = "checkpoint.npz"


@dataclasses.dataclass
class Progress:
    """The number of completed steps, and the metrics of each completed epoch."""

    step: int = 0
    history: list[dict[str, float]] = dataclasses.field(default_factory=list)

    def get_best_epoch(self) -> dict[str, float]:
        """Returns the metrics of the latest epoch with the highest `val_f1`."""
        return max(reversed(self.history), key=lambda metrics: metrics.get("val_f1", 0), default={})


class Checkpointer:
    """Saves and restores the state of a compiled model in a run's `directory`."""

    def __init__(self, directory: Path, model: keras.Model, optimizer: Adam) -> None:
        self.path = directory / CHECKPOINT_NAME
        self._variables = _get_state_variables(model, optimizer)

    def save(self, progress: Progress) -> None:
        """Replaces the checkpoint atomically, unless the state is not finite."""
        arrays: dict[str, Any] = {name: value.numpy() for name, value in self._variables.items()}
        validate_finite(arrays.values())
        with open_atomically(self.path, "wb") as file:
            np.savez(file, progress=json.dumps(dataclasses.asdict(progress)), **arrays)

    def restore(self) -> Progress:
        """Restores the checkpoint, if there is one, and returns its progress."""
        if not self.path.exists():
            return Progress()
        try:
            with np.load(self.path, allow_pickle=False) as arrays:
                for name, variable in self._variables.items():
                    variable.assign(arrays[name])
                return Progress(**json.loads(str(arrays["progress"])))
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"The checkpoint {self.path} is damaged: {error}") from error


def _get_state_variables(model: keras.Model, optimizer: Adam) -> dict[str, keras.Variable]:
    """Returns all that a step changes, by name, except a loss scale, which adapts again."""
    state = {"iterations": optimizer.iterations}
    for name, weight in named_weights(model).items():
        if weight.trainable:
            state[name] = weight
            state |= {f"{name}:{key}": slot for key, slot in optimizer.get_slots(weight).items()}
    weight_ids = set(map(id, model.weights))
    seeds = [variable for variable in model.variables if id(variable) not in weight_ids]
    return state | {f"seed:{index}": seed for index, seed in enumerate(seeds)}
