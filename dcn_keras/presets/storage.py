"""Saves and loads presets: `preset.json` and one NumPy archive for each model that it lists.

None of these files can contain code. `preset.json` is replaced last, so a directory always
contains one complete preset.
"""

import json
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dcn_keras.data.vectors import WordVectors
from dcn_keras.inference.predictor import BasePredictor, SpanPredictor
from dcn_keras.layers import DocumentQuestionEncoder, JointEncoder, PairEncoder, SeparateEncoder
from dcn_keras.models.cascade import CascadeNetwork
from dcn_keras.models.network import DynamicCoattentionNetwork
from dcn_keras.models.presets import named_weights
from dcn_keras.models.span_head import SpanHeadNetwork
from dcn_keras.presets.checkpoint import Checkpoint
from dcn_keras.presets.index import (
    FORMAT_VERSION,
    INDEX_NAME,
    find_preset,
    read_index,
    report_corruption,
)
from dcn_keras.text import BertTokenizer, BytePairTokenizer, WordPieceTokenizer, WordTokenizer
from dcn_keras.utils.atomic_io import StrPath, lock_directory, open_atomically, write_json

# Each stored `kind` names the classes of the model, its encoder and its tokenizer. A
# `BytePairTokenizer` replaces that tokenizer where the description has `merges`.
_CLASSES: dict[str, tuple[Any, Any, Any]] = {
    "lstm": (DynamicCoattentionNetwork, DocumentQuestionEncoder, WordTokenizer),
    "transformer": (DynamicCoattentionNetwork, JointEncoder, WordPieceTokenizer),
    "cascade": (CascadeNetwork, SeparateEncoder, WordPieceTokenizer),
    "checkpoint": (SpanHeadNetwork, PairEncoder, BertTokenizer),
}
_MIN_QUANTIZED_SIZE = 4096
_WEIGHTS_PATTERN = f"weights-{'[0-9a-f]' * 8}.npz"


def save_preset(predictor: BasePredictor, directory: StrPath, quantize: bool = False) -> None:
    """Writes a preset, replacing any in `directory`. `quantize` stores matrices in 8 bits."""
    directory = Path(directory)
    # Another save finishes soon, but a training run holds the lock until it ends.
    with lock_directory(directory, wait=not (directory / "config.json").exists()):
        write_preset(predictor, directory, quantize)


def write_preset(
    predictor: BasePredictor,
    directory: Path,
    quantize: bool = False,
    vectors: WordVectors | None = None,
) -> None:
    """Implements `save_preset` for a caller that holds the lock on `directory`.

    `vectors` are stored in place of the model's own vocabulary and word vectors.
    """
    if (directory / INDEX_NAME).exists():
        read_index(directory)  # Refuses to overwrite another library's preset or a newer format.
    members = [_save_member(member, directory, quantize, vectors) for member in predictor.members]
    write_json(directory / INDEX_NAME, {"format_version": FORMAT_VERSION, "members": members})
    # The other archives belong to the replaced preset or to an interrupted save.
    for path in directory.glob(_WEIGHTS_PATTERN):
        if all(member["weights"] != path.name for member in members):
            path.unlink()


def load_preset(preset: StrPath | None, dtype: str = "float32") -> list[SpanPredictor]:
    """Loads the models of a preset or a checkpoint, with the Keras dtype policy `dtype`."""
    directory = find_preset(preset)
    if preset is not None and not (directory / INDEX_NAME).is_file():
        return [Checkpoint(preset).create_predictor(dtype)]
    return [_load_member(directory, member, dtype) for member in read_index(directory)]


def clone_predictor(predictor: SpanPredictor, dtype: str) -> SpanPredictor:
    """Copies a model to the dtype policy `dtype` and the current distribution strategy."""
    clone = create_predictor(describe_model(predictor), predictor.tokenizer.vocabulary, dtype)
    source_weights = named_weights(predictor.model)
    for name, weight in named_weights(clone.model).items():
        weight.assign(source_weights[name].value.read_value())
    return clone


def describe_model(predictor: SpanPredictor) -> dict[str, Any]:
    """Returns all that defines a model, except its vocabulary and weights."""
    model = predictor.model
    encoder_config = model.encoder.get_config()
    for key in ("name", "trainable", "dtype"):
        del encoder_config[key]
    return {
        "kind": next(k for k, classes in _CLASSES.items() if isinstance(model.encoder, classes[1])),
        "encoder": encoder_config,
        "network": dict(model.options),
        "tokenizer": predictor.tokenizer.get_config(),
        "inference": model.get_inference_config(),
    }


def quantize_matrix(matrix: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns int8 values and scales, shared along `axis`, whose product approximates `matrix`."""
    scale = np.abs(matrix).max(axis, keepdims=True).astype(np.float32) / 127 + 1e-30
    return np.rint(matrix / scale).astype(np.int8), scale


def _save_member(
    predictor: SpanPredictor, directory: Path, quantize: bool, vectors: WordVectors | None
) -> dict[str, Any]:
    """Writes a model's archive, and returns its entry for `preset.json`."""
    description = describe_model(predictor)
    lists = {"vocabulary": list(predictor.tokenizer.vocabulary)}
    values = {name: weight.numpy() for name, weight in named_weights(predictor.model).items()}
    if vectors:
        lists["vocabulary"], values["encoder/word_vectors"] = vectors
        description["encoder"]["vocabulary_size"] = len(vectors.table)
    if "merges" in description["tokenizer"]:
        lists["merges"] = description["tokenizer"].pop("merges")
    arrays: dict[str, Any] = {
        name: np.frombuffer(json.dumps(items).encode(), np.uint8) for name, items in lists.items()
    }
    for name, value in values.items():
        arrays[name] = value
        if quantize and value.ndim == 2 and value.size >= _MIN_QUANTIZED_SIZE:
            # One scale for each row of an embedding table, and for each output of a kernel.
            axis = 0 if name.endswith("kernel") else 1
            arrays[name], arrays[f"{name}:scale"] = quantize_matrix(value, axis)

    file_name = f"weights-{uuid.uuid4().hex[:8]}.npz"
    write_archive: Any = np.savez_compressed if quantize else np.savez
    with open_atomically(directory / file_name, "wb") as file:
        write_archive(file, **arrays)
    return {"weights": file_name, **description}


def _load_member(directory: Path, description: Mapping[str, Any], dtype: str) -> SpanPredictor:
    with report_corruption(directory), np.load(directory / description["weights"]) as arrays:
        vocabulary = json.loads(arrays["vocabulary"].tobytes())
        if "merges" in arrays:
            description["tokenizer"]["merges"] = json.loads(arrays["merges"].tobytes())
        predictor = create_predictor(description, vocabulary, dtype)
        for name, weight in named_weights(predictor.model).items():
            scale = arrays.get(f"{name}:scale")
            weight.assign(arrays[name] if scale is None else arrays[name] * scale)
    return predictor


def create_predictor(
    description: Mapping[str, Any], vocabulary: Sequence[str], dtype: str
) -> SpanPredictor:
    """Creates a model with initial weights from the result of `describe_model`."""
    model_class, encoder_class, tokenizer_class = _CLASSES[description["kind"]]
    if "merges" in description["tokenizer"]:
        tokenizer_class = BytePairTokenizer
    encoder = encoder_class(**description["encoder"], dtype=dtype)
    model = model_class(encoder, **description["network"], **description["inference"])
    return SpanPredictor(model, tokenizer_class(vocabulary, **description["tokenizer"]))
