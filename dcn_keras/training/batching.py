"""Converts labelled records to batches, and fits the model's limits to their labels."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
from absl import logging

from dcn_keras.config import TrainingConfig
from dcn_keras.data.records import Record
from dcn_keras.errors import InputError
from dcn_keras.inference.predictor import SpanPredictor
from dcn_keras.models.base import QuestionAnsweringModel
from dcn_keras.preprocessing.alignment import align
from dcn_keras.preprocessing.batches import Batches
from dcn_keras.training.distillation import compute_teacher_outputs


def create_training_batches(
    predictor: SpanPredictor,
    records: Sequence[Record],
    config: TrainingConfig,
    limits: Mapping[str, int],
) -> Batches:
    """Aligns and tokenizes `records`, updates the model's limits, and runs the teacher if any.

    Args:
        predictor: The model to train, with its tokenizer.
        records: Labelled questions.
        config: The training settings.
        limits: `window` and `max_answer_tokens`, where the user has set them. The others are
            raised as far as the longest label requires and the encoder allows.
    """
    model, aligned = predictor.model, align(records)
    if not any(record.answers for record in aligned):
        raise InputError("No question has an answer that is in its context.")
    if unanswerable_count := sum(not record.answers for record in aligned):
        logging.warning(
            "%d questions have no answer, and train as unanswerable.", unanswerable_count
        )
    data = predictor.preprocessor.tokenize_records(aligned, config.question_dropout > 0)
    _update_limits(model, limits, data.answer_lengths)
    teacher = None
    if config.teacher:

        def is_distilled(record: Record) -> bool:
            prefix = config.teacher_exclude
            is_excluded = prefix and record.article.startswith(prefix)
            return not is_excluded and (bool(record.answers) or model.distils_answerability)

        teacher = compute_teacher_outputs(
            aligned, config.teacher, config.teacher_characters, is_distilled
        )
    return Batches(data, predictor.preprocessor.split_contexts(data), config, teacher)


def create_validation_batches(
    predictor: SpanPredictor, records: Sequence[Record], config: TrainingConfig
) -> Batches | None:
    """Returns batches without augmentation, or None if no label occurs in its context."""
    if not (aligned := align(records)):
        return None
    data = predictor.preprocessor.tokenize_records(aligned)
    config = dataclasses.replace(
        config, negative_rate=0, crop_rate=0, question_dropout=0, layout_noise=0
    )
    return Batches(data, predictor.preprocessor.split_contexts(data), config)


def _update_limits(
    model: QuestionAnsweringModel, limits: Mapping[str, int], label_lengths: np.ndarray
) -> None:
    window, max_answer_tokens = limits.get("window"), limits.get("max_answer_tokens")
    longest = int(label_lengths.max())
    if max_answer_tokens:
        min_window = min(3 * max_answer_tokens, model.encoder.max_window)
        model.set_limits(window or max(model.limits.window, min_window), max_answer_tokens)
    else:
        model.set_limits(window)
        previous = model.limits
        model.raise_answer_limit(min(longest, window // 3) if window else longest)
        if model.limits != previous:
            logging.warning(
                "Raised max_answer_tokens from %d to %d to fit the labels; window is %d.",
                previous.max_answer_tokens,
                model.limits.max_answer_tokens,
                model.limits.window,
            )
    if excess_count := np.count_nonzero(label_lengths > model.limits.max_answer_tokens):
        logging.warning(
            "%d of %d labels exceed max_answer_tokens=%d, so the model cannot return them whole. "
            "The longest has %d tokens; this encoder allows at most %d.",
            excess_count,
            np.count_nonzero(label_lengths),
            model.limits.max_answer_tokens,
            longest,
            model.encoder.max_window // 3,
        )
