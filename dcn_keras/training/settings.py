"""Resolves the training settings of a model that already exists."""

from collections.abc import Mapping
from typing import Any

from absl import logging

from dcn_keras.config import TrainingConfig, split_limits
from dcn_keras.errors import InputError
from dcn_keras.models.base import QuestionAnsweringModel


def get_fine_tuning_config(model: QuestionAnsweringModel) -> TrainingConfig:
    """Returns the default settings for further training of a trained model."""
    return TrainingConfig.for_fine_tuning(
        _has_pretrained_encoder(model), **model.fine_tuning_overrides
    )


def get_default_config(model: QuestionAnsweringModel) -> TrainingConfig:
    """Returns the default settings for a model whose training history is unknown.

    The paper's learning rate would cause catastrophic forgetting in a pretrained encoder.
    """
    return get_fine_tuning_config(model) if _has_pretrained_encoder(model) else TrainingConfig()


def apply_overrides(
    config: TrainingConfig, overrides: Mapping[str, Any]
) -> tuple[TrainingConfig, dict[str, int]]:
    """Returns `config` with the keywords of `QuestionAnswerer.fit`, and the limits among them."""
    if "precision" in overrides:
        raise InputError("precision cannot be changed after the model is created.")
    if overrides.get("holdout"):
        logging.warning("holdout applies only to `dcn train`. Pass validation_split to `fit`.")
    limits, settings = split_limits(overrides)
    return config.override(**settings), limits


def _has_pretrained_encoder(model: QuestionAnsweringModel) -> bool:
    return hasattr(model.encoder, "transformer")
