"""Digests of data and models. A run's `config.json` stores them, so they must not change."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np

from dcn_keras.data.records import Record
from dcn_keras.data.vectors import WordVectors
from dcn_keras.inference.predictor import SpanPredictor
from dcn_keras.models.presets import named_weights


def digest_splits(records: Sequence[Record], validation: Sequence[Record]) -> dict[str, str]:
    """Returns the digests of the questions, contexts and labels of both splits."""
    return {
        name: _compute_digest(json.dumps([(r.question, r.context, r.answers) for r in split]))
        for name, split in (("train_data", records), ("validation_data", validation))
    }


def digest_weights(predictor: SpanPredictor) -> str:
    """Returns the digest of the vocabulary and all weights."""
    weights = named_weights(predictor.model)
    return _compute_digest(
        "\n".join(predictor.tokenizer.vocabulary),
        _read_values(weights[name] for name in sorted(weights)),
    )


def digest_frozen_weights(predictor: SpanPredictor) -> str:
    """Returns the digest of what a checkpoint omits: the vocabulary and the frozen weights."""
    vocabulary = "\n".join(predictor.tokenizer.vocabulary)
    return _compute_digest(vocabulary, _read_values(predictor.model.non_trainable_weights))


def digest_word_vectors(vectors: WordVectors) -> str:
    """Returns the `digest_frozen_weights` of a model that has all of `vectors`."""
    return _compute_digest("\n".join(vectors.words), [vectors.table])


def _read_values(weights: Iterable[keras.Variable]) -> Iterable[Any]:
    return (weight.value.read_value() for weight in weights)


def _compute_digest(text: str, arrays: Iterable[Any] = ()) -> str:
    digest = hashlib.sha256(text.encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return f"sha256:{digest.hexdigest()[:16]}"
