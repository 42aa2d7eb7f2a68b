"""The training loop behind both `QuestionAnswerer.fit` and `dcn train`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import keras
from absl import logging

from dcn_keras.config import TrainingConfig
from dcn_keras.data.records import Record
from dcn_keras.inference.predictor import SpanPredictor
from dcn_keras.training.batching import create_training_batches, create_validation_batches
from dcn_keras.training.callbacks import RaiseOnNaN, StopAtStep, SwapAveragedWeights
from dcn_keras.training.optimizer import Adam, Schedule
from dcn_keras.training.strategy import log_devices
from dcn_keras.training.validation import METRIC_NAMES, SquadMetricsCallback


class Trainer:
    """Prepares the batches, compiles the model with a new optimizer, and calls `model.fit`.

    Args:
        predictor: The model to train, with its tokenizer.
        config: The training settings.
        limits: See `create_training_batches`.
        records: Labelled questions.
        validation: The questions to score after each epoch, if any.
    """

    def __init__(
        self,
        predictor: SpanPredictor,
        config: TrainingConfig,
        limits: Mapping[str, int],
        records: Sequence[Record],
        validation: Sequence[Record] = (),
    ) -> None:
        self.predictor = predictor
        self.model = predictor.model
        self.config = config
        self.validation = validation
        if validation:  # Rejects an invalid question now, not after an epoch.
            predictor.preprocessor.tokenize_records(validation)
        self.batches = create_training_batches(predictor, records, config, limits)
        self.optimizer = self._compile_model()
        self.weight_swap = SwapAveragedWeights(self.optimizer)

    def fit(
        self,
        callbacks: Sequence[keras.callbacks.Callback] = (),
        verbose: int | str = 0,
        first_step: int = 0,
        compute_validation_loss: bool = True,
    ) -> keras.callbacks.History:
        """Trains to the end of the config, and leaves the averaged weights in the model.

        Args:
            callbacks: At the end of an epoch they see the averaged weights and their metrics.
            verbose: As in Keras.
            first_step: The number of steps that a restored checkpoint has already taken.
            compute_validation_loss: Whether the logs also have `val_loss`.
        """
        log_devices(self.model)
        if (threshold := self.model.no_answer_threshold) is not None:
            logging.info(
                "no_answer_threshold stays %g unless a validation question is unanswerable.",
                threshold,
            )
        metrics = SquadMetricsCallback(self.predictor, self.validation)
        callbacks = self._arrange_callbacks(callbacks, [metrics] if self.validation else [])
        options = self._get_validation_options() if compute_validation_loss else {}

        # Keras cannot start within an epoch, so the rest of one is a separate call.
        total_steps = self.batches.total_steps
        epoch_boundary = first_step + -first_step % self.batches.steps_per_epoch
        if first_step < epoch_boundary < total_steps:
            self._fit_steps(first_step, epoch_boundary, callbacks, verbose=verbose, **options)
            first_step = epoch_boundary
        history = self._fit_steps(first_step, total_steps, callbacks, verbose=verbose, **options)
        metrics.recalibrate_if_restored()
        return history

    def _compile_model(self) -> Adam:
        config, model, step_count = self.config, self.model, self.batches.total_steps
        if config.schedule == "linear":
            schedule = Schedule(1.0, min(config.warmup_steps, step_count // 10), step_count)
        else:
            schedule = Schedule(1.0, config.warmup_steps)
        model.sample_gradients(config.gradient_positions)
        with model.distribute_strategy.scope():
            optimizer = Adam(
                config.learning_rate,
                max_norm=config.max_norm,
                pretrained_scale=config.pretrained_scale,
                averaging=config.averaging,
                decoder_scale=config.decoder_scale,
                schedule=schedule,
            )
            # Only float16 has so small a range that the loss must be scaled.
            is_scaled = model.encoder.compute_dtype == "float16"
            wrapped = keras.optimizers.LossScaleOptimizer(optimizer) if is_scaled else optimizer
            model.compile(wrapped, jit_compile=False)
            model.optimizer.build(model.trainable_variables)
        return optimizer

    def _arrange_callbacks(self, callbacks: Sequence[Any], metrics: list[Any]) -> list[Any]:
        """Returns all callbacks, in an order that gives each the weights and logs it requires."""
        for callback in callbacks:
            # Keras infers the direction only of compiled metrics.
            monitors_metric = getattr(callback, "monitor", None) in METRIC_NAMES
            if monitors_metric and getattr(callback, "mode", None) == "auto":
                callback.mode = "max"
        backups = [c for c in callbacks if isinstance(c, keras.callbacks.BackupAndRestore)]
        others = [c for c in callbacks if c not in backups]
        return [RaiseOnNaN(), *backups, self.weight_swap, *metrics, *others]

    def _get_validation_options(self) -> dict[str, Any]:
        batches = create_validation_batches(self.predictor, self.validation, self.config)
        if batches is None:
            return {}
        return {"validation_data": batches.dataset(), "validation_steps": batches.steps_per_epoch}

    def _fit_steps(
        self, first_step: int, last_step: int, callbacks: Sequence[Any], **options: Any
    ) -> keras.callbacks.History:
        """Calls `model.fit`. A `first_step` within an epoch requires a `last_step` in the same."""
        steps_per_epoch = self.batches.steps_per_epoch
        return self.model.fit(
            self.batches.dataset(first_step),
            initial_epoch=first_step // steps_per_epoch,
            epochs=math.ceil(last_step / steps_per_epoch),
            steps_per_epoch=min(steps_per_epoch, last_step - first_step),
            callbacks=[StopAtStep(first_step, last_step, steps_per_epoch), *callbacks],
            shuffle=False,
            **options,
        )
