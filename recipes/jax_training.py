"""The training loop of `dcn train` on Keras's JAX backend, with static shapes for XLA."""

import itertools
import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import keras
import numpy as np
import optax

from dcn_keras.config import TrainingConfig
from dcn_keras.preprocessing.batches import Batch, Batches
from recipes.pruning import Pruner

_DOCUMENT_LENGTHS = 96, 160, 224, 320
_QUESTION_LENGTH = 32  # Longer questions, which are rare, are truncated.
_WORKER_COUNT = 8
_STEPS_PER_LOG = 500
_STEPS_PER_PRUNING = 100


def pad_batch(batch: Batch, document_length: int | None = None) -> Batch:
    """Pads to the shortest of a few fixed shapes, or to `document_length`."""
    inputs, labels = batch
    width = inputs["document_ids"].shape[1]
    length = document_length or next(n for n in _DOCUMENT_LENGTHS if n >= width)

    def resize(array: np.ndarray, size: int, fill_value: float = 0) -> np.ndarray:
        padding = [(0, 0)] * (array.ndim - 1) + [(0, max(size - array.shape[-1], 0))]
        return np.pad(array[..., :size], padding, constant_values=fill_value)

    if "teacher" in labels:
        labels = labels | {"teacher": resize(labels["teacher"], length + 1, -np.inf)}
    sizes = {"document_ids": length, "question_ids": _QUESTION_LENGTH}
    return {name: resize(ids, sizes[name]) for name, ids in inputs.items()}, labels


class JaxTrainer:
    """Adam with the gradient limit and the learning rate multipliers of a config, and pruning.

    The constructor starts to compile the train step for every shape, in the background.
    """

    def __init__(self, model: keras.Model, config: TrainingConfig) -> None:
        self.model = model
        self.config = config
        self.optimizer = optax.chain(
            optax.clip_by_global_norm(config.max_norm), optax.scale_by_adam(eps=1e-7)
        )
        weights = [variable.value for variable in model.trainable_variables]
        others = [variable.value for variable in model.non_trainable_variables]
        self.pruner = Pruner([v.path for v in model.trainable_variables], model.encoder.sizes)
        self.masks = jax.device_put([np.ones(n, np.float32) for n in self.pruner.unit_counts])
        importances = [0 * mask for mask in self.masks]
        self.state = weights, others, self.optimizer.init(weights), importances

        size, train_step = config.batch_size, jax.jit(self._train_step, donate_argnums=0)
        ids, vector = np.ones((size, 1), np.int32), np.zeros(size, np.float32)
        labels = {"span": np.zeros((size, 2), np.int32)}
        if config.teacher:
            logits = np.zeros((size, 2, 1), np.float32)
            labels |= {"teacher": logits, "teacher_weight": vector, "teacher_log_odds": vector}
        batch, pool = ({"document_ids": ids, "question_ids": ids}, labels), ThreadPoolExecutor()
        self._compiled_steps = {
            length: pool.submit(
                train_step.lower(self.state, pad_batch(batch, length), self.masks, 0.0).compile
            )
            for length in _DOCUMENT_LENGTHS
        }

    def train(self, batches: Batches, get_progress: Callable[[int, float], float]) -> None:
        """Trains the model, with a warm-up and a learning rate that decays linearly to zero.

        Args:
            batches: The training data.
            get_progress: Maps the step and the elapsed seconds to the completed fraction.
        """
        losses, start_time = [], None
        for step, batch in enumerate(_generate_batches(batches)):
            train_step = self._compiled_steps[batch[0]["document_ids"].shape[1]].result()
            start_time = start_time or time.monotonic()
            if (progress := get_progress(step, time.monotonic() - start_time)) >= 1:
                break
            factor = min((step + 1) / max(self.config.warmup_steps, 1), 1 - progress)
            if step % _STEPS_PER_PRUNING == 0:
                arrays = jax.device_get((self.masks, self.state[3]))
                self.masks = jax.device_put(self.pruner.update_masks(*arrays, progress))
            learning_rate = self.config.learning_rate * factor
            self.state, loss = train_step(self.state, batch, self.masks, learning_rate)
            losses.append(loss)
            if len(losses) == _STEPS_PER_LOG:
                mean_loss, losses = np.mean(jax.device_get(losses)), []
                print(f"step {step + 1}, {progress:.1%} done, loss {mean_loss:.3f}", flush=True)
        print(f"{step} steps, {step / batches.steps_per_epoch:.2f} epochs", flush=True)
        variables = self.model.trainable_variables + self.model.non_trainable_variables
        for variable, value in zip(variables, self.state[0] + self.state[1], strict=True):
            variable.assign(value)

    def _train_step(
        self, state: Any, batch: Batch, masks: Any, learning_rate: Any
    ) -> tuple[Any, Any]:
        (weights, others, optimizer_state, importances), (inputs, labels) = state, batch

        def compute_loss(weights: Any) -> tuple[Any, Any]:
            outputs, new_others = self.model.stateless_call(weights, others, inputs, training=True)
            return self.model.compute_example_losses(inputs, labels, outputs).mean(), new_others

        (loss, others), gradients = jax.value_and_grad(compute_loss, has_aux=True)(weights)
        latest = self.pruner.compute_importances(weights, gradients)
        importances = jax.tree.map(lambda old, new: 0.995 * old + 0.005 * new, importances, latest)
        updates, optimizer_state = self.optimizer.update(gradients, optimizer_state)
        scales = [
            self.config.pretrained_scale if "transformer/" in variable.path else 1.0
            for variable in self.model.trainable_variables
        ]
        weights = jax.tree.map(lambda w, u, s: w - learning_rate * s * u, weights, updates, scales)
        return (self.pruner.apply_masks(weights, masks), others, optimizer_state, importances), loss


_worker_batches: Batches


def _get_padded_batch(step: int) -> Batch:
    return pad_batch(_worker_batches.get_batch(step))


def _generate_batches(batches: Batches) -> Iterator[Batch]:
    """Yields the full batches. Forked workers, which use only NumPy, stay one epoch ahead."""
    global _worker_batches
    _worker_batches, count = batches, batches.steps_per_epoch
    with multiprocessing.get_context("fork").Pool(_WORKER_COUNT) as pool:
        upcoming = pool.imap(_get_padded_batch, range(count), chunksize=16)
        for first in itertools.count(count, count):
            current = upcoming
            upcoming = pool.imap(_get_padded_batch, range(first, first + count), chunksize=16)
            yield from (b for b in current if len(b[1]["span"]) == batches.config.batch_size)
