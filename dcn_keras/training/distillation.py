"""A teacher model's best starts and ends for each question, computed once and cached.

Positions are code point offsets in the context, so the teacher's tokenizer need not be the
student's. The teacher is loaded only on a cache miss, and this module imports without TensorFlow.
"""

import contextlib
import hashlib
import importlib.util
import json
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from dcn_keras.data.records import Record
from dcn_keras.errors import InputError, UnsupportedCheckpointError
from dcn_keras.presets.hub import HUB_PREFIX
from dcn_keras.training.teacher_logits import Excerpt
from dcn_keras.utils.atomic_io import get_cache_directory

CANDIDATE_COUNT = 16
# Axis 0 of `position` and `logit` is start and end. `log_odds` are those of there being an answer.
OUTPUT_DTYPE = np.dtype(
    [
        ("position", "<i4", (2, CANDIDATE_COUNT)),
        ("logit", "<f4", (2, CANDIDATE_COUNT)),
        ("log_odds", "<f4"),
    ]
)

TeacherFunction = Callable[[list[Excerpt]], np.ndarray]


def compute_teacher_outputs(
    records: Sequence[Record],
    teacher: str,
    character_count: int,
    is_included: Callable[[Record], bool] = lambda record: True,
) -> np.ndarray:
    """Returns one entry of `OUTPUT_DTYPE` for each record.

    Args:
        records: Aligned records.
        teacher: A Hugging Face question-answering model's name, or its or a preset's directory.
        character_count: How much of the context the teacher reads: around the answer, or from
            the start if there is none.
        is_included: Selects the records to distil. The others get logits of negative infinity.
    """
    outputs = create_empty_outputs(len(records))
    excerpts, offsets = {}, np.zeros(len(records), np.int32)
    for row, record in enumerate(records):
        if is_included(record):
            span = record.span or (0, 0)
            offsets[row], end = _find_excerpt(record.context, *span, character_count)
            excerpts[row] = record.question, record.context[offsets[row] : end]
    outputs[list(excerpts)] = _run_with_cache(teacher, list(excerpts.values()))
    outputs["position"] += offsets[:, None, None]
    return outputs


def create_empty_outputs(row_count: int) -> np.ndarray:
    """Returns outputs without any candidate."""
    outputs = np.zeros(row_count, OUTPUT_DTYPE)
    outputs["logit"] = -np.inf
    return outputs


def _find_excerpt(context: str, start: int, end: int, character_count: int) -> tuple[int, int]:
    """Returns a range of about `character_count` around the answer, at spaces if possible."""
    width = max(character_count, end - start)
    low = max(0, min((start + end - width) // 2, len(context) - width))
    high = low + width
    if low > 0 and (space := context.find(" ", low, start)) >= 0:
        low = space + 1
    if high < len(context) and (space := context.rfind(" ", max(end, 1), high)) >= 0:
        high = space
    return low, high


def _identify_teacher(teacher: str) -> str:
    """Returns a hub model's name, or a digest of the files of a local one."""
    directory = Path(teacher.removeprefix(HUB_PREFIX))
    if not directory.is_dir():
        return teacher
    digest = hashlib.sha256()
    for path in filter(Path.is_file, sorted(directory.iterdir())):
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _run_with_cache(teacher: str, excerpts: list[Excerpt]) -> np.ndarray:
    identity = _identify_teacher(teacher)
    keys = [hashlib.sha256(json.dumps([identity, *e]).encode()).digest() for e in excerpts]
    path = get_cache_directory() / "teacher.sqlite"
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS outputs (key BLOB PRIMARY KEY, value BLOB)")
        values = dict(cache.execute("SELECT key, value FROM outputs"))
        if missing := [row for row, key in enumerate(keys) if key not in values]:
            run_teacher, batch_size = _load_teacher(teacher)
            missing.sort(key=lambda row: sum(map(len, excerpts[row])))
            for first in tqdm(range(0, len(missing), batch_size), "Teacher", unit="batch"):
                rows = missing[first : first + batch_size]
                outputs = run_teacher([excerpts[row] for row in rows])
                new_values = {keys[row]: outputs[i].tobytes() for i, row in enumerate(rows)}
                with cache:
                    cache.executemany("REPLACE INTO outputs VALUES (?, ?)", new_values.items())
                values.update(new_values)
    return np.frombuffer(b"".join(values[key] for key in keys), OUTPUT_DTYPE)


def _load_teacher(teacher: str) -> tuple[TeacherFunction, int]:
    """Returns a function that runs the teacher on one batch, and the batch size to use."""
    model = _create_teacher(teacher.removeprefix(HUB_PREFIX))
    return lambda excerpts: _select_candidates(*model(excerpts)), model.batch_size


def _create_teacher(name: str) -> Any:
    """Returns a `KerasTeacher`, or else a `TorchTeacher`."""
    reason = "TensorFlow is not installed."
    if importlib.util.find_spec("tensorflow"):
        from dcn_keras.training.keras_teacher import KerasTeacher

        try:
            return KerasTeacher(name if Path(name).is_dir() else HUB_PREFIX + name)
        except UnsupportedCheckpointError as error:
            reason = str(error)
    try:
        from dcn_keras.training.torch_teacher import TorchTeacher
    except ImportError as error:
        raise InputError(
            f"{reason} This `teacher` needs {error.name}: install this package with its [teacher] "
            "extra."
        ) from error
    return TorchTeacher(name)


def _select_candidates(
    logits: np.ndarray, is_context: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Converts the fields of `TeacherLogits` to outputs."""
    context_logits = np.where(is_context[:, None], logits, -np.inf)
    best = np.argsort(-context_logits)[..., :CANDIDATE_COUNT]
    best_logits = np.take_along_axis(context_logits, best, axis=2)

    outputs = create_empty_outputs(len(logits))
    outputs["logit"][..., : best.shape[2]] = best_logits
    log_odds = np.logaddexp.reduce(best_logits, axis=2) - logits[:, :, 0]
    outputs["log_odds"] = np.maximum(log_odds.mean(axis=1), -100)
    positions = (offsets - [0, 1]).swapaxes(1, 2)
    outputs["position"][..., : best.shape[2]] = np.take_along_axis(positions, best, axis=2)
    return outputs
