"""A training run: it keeps its best model in a directory, and resumes from its checkpoint."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from absl import logging

from dcn_keras.config import LIMIT_FIELDS, MODEL_FIELDS, Config, TrainingConfig, split_limits
from dcn_keras.data.records import Record
from dcn_keras.data.vectors import WordVectors
from dcn_keras.errors import InputError
from dcn_keras.inference.predictor import SpanPredictor
from dcn_keras.models.precision import resolve_policy
from dcn_keras.training.checkpoint import Checkpointer
from dcn_keras.training.digests import digest_frozen_weights, digest_splits, digest_word_vectors
from dcn_keras.training.holdout import split_holdout
from dcn_keras.training.initial_model import load_initial_model
from dcn_keras.training.interrupts import SaveOnInterrupt
from dcn_keras.training.migrations import ADDED_MODEL_SETTINGS, split_legacy_holdout
from dcn_keras.training.model_factory import create_predictor
from dcn_keras.training.monitor import ProgressMonitor, SmoothedLoss
from dcn_keras.training.run_directory import RunDirectory
from dcn_keras.training.run_saver import RunSaver
from dcn_keras.training.settings import get_fine_tuning_config
from dcn_keras.training.strategy import (
    has_multiple_workers,
    is_chief,
    make_strategy,
    wait_for_workers,
)
from dcn_keras.training.trainer import Trainer
from dcn_keras.training.vocabulary import create_word_vectors, select_used_vectors
from dcn_keras.utils.atomic_io import StrPath, lock_directory


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainingRun:
    """The arguments of `dcn train`.

    Attributes:
        output_directory: The run's directory, which is also a preset after the first epoch.
        records: Labelled questions.
        validation: Selects the best epoch. By default, articles held out of `records`.
        config_name: The named config of a new model.
        init_from: A preset to fine-tune, in place of a new model.
        overrides: The fields of `Config` that the user has set.
    """

    output_directory: StrPath
    records: Sequence[Record]
    validation: Sequence[Record] | None = None
    config_name: str = "paper"
    init_from: StrPath | None = None
    overrides: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def train(self) -> dict[str, float]:
        """Starts or resumes the run on all devices, and returns the best epoch's metrics."""
        path, strategy = Path(self.output_directory), make_strategy()
        with lock_directory(path, wait=False) if is_chief(strategy) else contextlib.nullcontext():
            directory = RunDirectory(path)
            trainer, description, vectors = self._create_trainer(directory, strategy)
            try:
                return _train_to_completion(trainer, directory, description, vectors)
            except (tf.errors.UnavailableError, tf.errors.AbortedError) as error:
                message = "Another machine has stopped. Run the command on all of them to resume."
                raise InputError(message) from error

    def _create_trainer(
        self, directory: RunDirectory, strategy: tf.distribute.Strategy
    ) -> tuple[Trainer, dict[str, Any], WordVectors | None]:
        """Returns the trainer, the validated contents of `config.json`, and any word vectors."""
        vectors = None
        limits, overrides = split_limits(self.overrides)
        for name, value in directory.implied_settings.items():
            # A default that is newer than the run does not apply to it.
            default = getattr(Config, name)
            if name not in MODEL_FIELDS and overrides.get(name, default) == default:
                overrides[name] = value
            elif name in ADDED_MODEL_SETTINGS and not self.init_from:
                overrides.setdefault(name, value)
        if self.init_from:
            with strategy.scope():
                predictor, config, origin = _load_for_fine_tuning(
                    directory, self.init_from, overrides
                )
            settings = dataclasses.asdict(config) | dict.fromkeys(sorted(LIMIT_FIELDS)) | limits
            records, validation, description = self._describe_run(directory, settings)
        else:
            config, origin = (
                Config.named(self.config_name, **overrides, **limits),
                {"init_from": ""},
            )
            settings = origin | dataclasses.asdict(config)
            records, validation, description = self._describe_run(directory, settings)
            vectors = create_word_vectors(config, records)
            used_vectors = vectors and select_used_vectors(vectors, [*records, *validation])
            with strategy.scope():
                predictor = create_predictor(config, used_vectors)
            # The factory has applied the limits, and bounded `window` by the encoder's.
            limits = {name: getattr(predictor.model.limits, name) for name in limits}
        frozen_digest = {
            "source_weights": digest_word_vectors(vectors)
            if vectors
            else digest_frozen_weights(predictor)
        }
        if directory.has_checkpoint:
            directory.validate(frozen_digest)
        trainer = Trainer(
            predictor, config, limits, records, validation if is_chief(strategy) else []
        )
        return trainer, description | origin | frozen_digest, vectors

    def _describe_run(
        self, directory: RunDirectory, settings: dict[str, Any]
    ) -> tuple[Sequence[Record], Sequence[Record], dict[str, Any]]:
        """Returns both splits, and the validated `settings` with the splits' digests."""
        records, validation = self._split_records(directory, settings["holdout"])
        description = settings | digest_splits(records, validation)
        directory.validate(description)
        return records, validation, description

    def _split_records(
        self, directory: RunDirectory, fraction: float
    ) -> tuple[Sequence[Record], Sequence[Record]]:
        if self.validation is not None:
            return self.records, self.validation
        if directory.stored:
            legacy_split = split_legacy_holdout(self.records, fraction)
            if digest_splits(*legacy_split).items() <= directory.stored.items():
                return legacy_split
        return split_holdout(self.records, fraction)


def _load_for_fine_tuning(
    directory: RunDirectory, init_from: StrPath, overrides: Mapping[str, Any]
) -> tuple[SpanPredictor, TrainingConfig, dict[str, Any]]:
    loading_config = TrainingConfig().override(**overrides)
    keras.utils.set_random_seed(loading_config.seed)
    dtype = resolve_policy(loading_config.precision)
    predictor, description = load_initial_model(directory, init_from, dtype)
    return predictor, get_fine_tuning_config(predictor.model).override(**overrides), description


def _train_to_completion(
    trainer: Trainer,
    directory: RunDirectory,
    description: Mapping[str, Any],
    vectors: WordVectors | None,
) -> dict[str, float]:
    batches, strategy = trainer.batches, trainer.model.distribute_strategy
    checkpointer = Checkpointer(directory.path, trainer.model, trainer.optimizer)
    progress = checkpointer.restore()
    if progress.step > batches.total_steps:
        raise InputError(
            f"The run in {directory.path} has taken {progress.step} steps, more than the "
            f"{batches.total_steps} that epochs and max_steps allow."
        )
    if progress.step == batches.total_steps:
        logging.info("The run in %s is already complete.", directory.path)
        return progress.get_best_epoch()
    logging.info(
        "%s step %d of %d: %d training questions, %d validation questions.",
        "Resuming after" if progress.step else "Starting at",
        progress.step,
        batches.total_steps,
        len(batches.data.records),
        len(trainer.validation),
    )
    with contextlib.ExitStack() as stack:
        callbacks: list[keras.callbacks.Callback] = [SmoothedLoss()]
        if is_chief(strategy):
            directory.write_config(description)
            monitor = ProgressMonitor(batches, progress, directory.path / "logs")
            stack.callback(monitor.close)
            saver = RunSaver(trainer, checkpointer, progress, directory.path, vectors)
            callbacks += [saver, monitor]
            # With several workers, a step never ends if one of them has stopped.
            if not has_multiple_workers(strategy):
                callbacks.append(interrupt := SaveOnInterrupt(saver.save_step))
                stack.callback(interrupt.restore_handlers)
        trainer.fit(callbacks, first_step=progress.step, compute_validation_loss=False)
    wait_for_workers(strategy)  # The others must outlive the chief's last validation.
    return progress.get_best_epoch()
