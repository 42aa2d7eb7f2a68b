"""What a run that an earlier release started requires in order to resume."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dcn_keras.config import Config
from dcn_keras.data.records import Record
from dcn_keras.inference.predictor import SpanPredictor
from dcn_keras.presets.storage import quantize_matrix
from dcn_keras.training.holdout import MIN_VALIDATION_COUNT, partition_records
from dcn_keras.training.model_factory import create_predictor

# How the releases that lacked these settings trained.
IMPLIED_SETTINGS: dict[str, Any] = {
    "decoder_scale": 1.0,
    "gradient_positions": 0,
    "question_dropout": 0.0,
    "layout_noise": 0.0,
    "teacher_exclude": "",
    "directions": 1,
    "character_size": 0,
    "word_dropout": 0.0,
    "word_matches": 0,
    "coattention_depth": 1,
    "policy_weight": 0.0,
}
# Model settings that a named config gained after its first release.
ADDED_MODEL_SETTINGS = frozenset({"word_matches"})
# Stored checkpoints have these sizes, so they must not follow a change to `CONFIGS["mini"]`.
_LEGACY_BUNDLED_MODEL: dict[str, Any] = {
    "encoder": "hf://cross-encoder/ms-marco-MiniLM-L6-v2",
    "hidden_size": 64,
    "pool_size": 4,
    "max_iterations": 2,
    "dropout": 0.05,
    "window": 288,
    "max_answer_tokens": 48,
}


def split_legacy_holdout(
    records: Sequence[Record], fraction: float
) -> tuple[list[Record], list[Record]]:
    """Returns the split of those releases: a fraction of the titles, whatever their size."""
    keys = [record.article or record.context for record in records]
    articles = list(dict.fromkeys(keys))
    indices = np.random.default_rng(0).permutation(len(articles))[: round(fraction * len(articles))]
    held_out = {articles[index] for index in indices}
    return partition_records(records, [key in held_out for key in keys], MIN_VALIDATION_COUNT)


def create_legacy_bundled_predictor(dtype: str) -> SpanPredictor:
    """Returns the architecture of the `mini` bundled model, for a checkpoint to fill in.

    A checkpoint omits the vocabulary and the frozen word embeddings. Those of the pretrained
    encoder, which this downloads, are equal to them after quantization.
    """
    predictor = create_predictor(Config(**_LEGACY_BUNDLED_MODEL, precision=dtype))
    words = predictor.model.encoder.transformer.words
    words.assign(np.multiply(*quantize_matrix(words.numpy(), axis=1)))
    return predictor
