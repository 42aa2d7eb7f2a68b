"""Padded training batches, bucketed by length, as NumPy arrays or as a tf.data pipeline."""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import keras
import numpy as np

from dcn_keras.config import TrainingConfig
from dcn_keras.preprocessing.augmentation import perturb_layout
from dcn_keras.preprocessing.sampling import Sampler
from dcn_keras.preprocessing.tokenized import TokenizedRecords, WindowTable

if TYPE_CHECKING:
    import tensorflow as tf

_BATCHES_PER_BUCKET = 100

Batch = tuple[dict[str, np.ndarray], dict[str, np.ndarray]]


class Batches:
    """An infinite sequence of batches. Each depends only on the seed and its step.

    Args:
        data: The training records.
        windows: The windows of their contexts.
        config: Provides the batch size, the seed and the sampling rates.
        teacher: Each record's entry from `compute_teacher_outputs`, to distil from.
    """

    def __init__(
        self,
        data: TokenizedRecords,
        windows: WindowTable,
        config: TrainingConfig,
        teacher: np.ndarray | None = None,
    ) -> None:
        self.data = data
        self.config = config
        self.teacher = teacher
        self.sampler = Sampler(data, windows, config)
        self.steps_per_epoch = math.ceil(self.sampler.example_count / config.batch_size)
        self.total_steps = min(config.epochs * self.steps_per_epoch, config.max_steps or 2**62)
        self._get_epoch = functools.lru_cache(1)(self._sample_epoch)

    def dataset(self, first_step: int = 0) -> "tf.data.Dataset":
        """Returns (inputs, labels) for `model.fit`, from `first_step` on."""
        import tensorflow as tf  # The NumPy batches also serve Keras's other backends.

        structure = self.get_batch(first_step)
        arrays = tf.nest.flatten(structure)
        # An axis of size 2 after the batch axis is the pair of start and end.
        shapes = tf.nest.flatten(
            (
                {
                    name: tf.TensorShape([None, None, *x.shape[2:]])
                    for name, x in structure[0].items()
                },
                {
                    name: tf.TensorShape([None, 2, None][: label.ndim])
                    for name, label in structure[1].items()
                },
            )
        )

        def get_tensors(step: tf.Tensor) -> Any:
            tensors = tf.numpy_function(
                lambda index: tf.nest.flatten(self.get_batch(int(index))),
                [step],
                [tf.as_dtype(array.dtype) for array in arrays],
            )
            return tf.nest.pack_sequence_as(structure, list(map(tf.ensure_shape, tensors, shapes)))

        # An infinite `from_generator` would print an error when Python exits.
        dataset = tf.data.Dataset.counter(first_step).map(get_tensors)
        options = tf.data.Options()
        # Nothing here is tunable. The tuning thread can also miss its cancellation, and then
        # deleting the iterator blocks for up to a minute.
        options.autotune.enabled = False
        # Every worker builds the same batches and keeps its own rows of each.
        options.experimental_distribute.auto_shard_policy = (
            tf.data.experimental.AutoShardPolicy.DATA
        )
        return dataset.with_options(options).prefetch(2)

    def get_batch(self, step: int) -> Batch:
        """Returns the inputs and labels of `step`."""
        epoch, index = divmod(step, self.steps_per_epoch)
        examples, data = self._get_epoch(epoch)[index], self.data
        ranges = [
            (data.contexts[context], slice(offset, offset + length))
            for _, context, offset, length, _ in examples.tolist()
        ]
        documents = [context.ids[tokens] for context, tokens in ranges]
        rng = np.random.default_rng([self.config.seed, epoch, index])
        documents = [
            perturb_layout(ids, rng) if rng.random() < self.config.layout_noise else ids
            for ids in documents
        ]
        is_shortened = rng.random(len(examples)) < self.config.question_dropout
        questions = [
            (data.short_questions if shortened else data.questions)[row]
            for row, shortened in zip(examples["row"], is_shortened, strict=True)
        ]
        inputs = {"document_ids": _pad(documents), "question_ids": _pad([q.ids for q in questions])}
        if questions[0].characters is not None:
            inputs["document_characters"] = _pad(
                [text.characters[tokens] for text, tokens in ranges]
            )
            inputs["question_characters"] = _pad([question.characters for question in questions])
        # Position 0 is the sentinel. An answer that exceeds the window is truncated.
        span = data.spans[examples["row"]] - examples["offset"][:, None] + 1
        span = np.minimum(span, examples["length"][:, None]) * examples["has_answer"][:, None]
        labels = {"span": span.astype(np.int32)}
        if self.teacher is not None:
            labels |= self._get_teacher_labels(self.teacher, examples)
        return inputs, labels

    def _sample_epoch(self, epoch: int) -> list[np.ndarray]:
        rng = np.random.default_rng([self.config.seed, epoch])
        examples = rng.permutation(self.sampler.sample_epoch(rng))
        lengths = examples["length"] + [
            len(self.data.questions[row].ids) for row in examples["row"]
        ]
        size = self.config.batch_size
        buckets = np.arange(len(examples)) // (size * _BATCHES_PER_BUCKET)
        examples = examples[np.lexsort((lengths, buckets))]
        batches = np.split(examples, range(size, len(examples), size))
        return [batches[index] for index in rng.permutation(len(batches))]

    def _get_teacher_labels(
        self, teacher: np.ndarray, examples: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Maps the teacher's candidates from code points to each example's token positions."""
        logits = np.full((len(examples), 2, examples["length"].max() + 1), -np.inf, np.float32)
        for index, (row, context, offset, length, has_answer) in enumerate(examples.tolist()):
            is_unanswerable = not self.data.records[row].answers
            if has_answer or (is_unanswerable and context == self.data.context_index[row]):
                tokens = self.data.contexts[context].find_tokens(*teacher["position"][row])
                for side, positions in enumerate(np.array(tokens) - offset):
                    is_inside = (positions >= 0) & (positions < length)
                    # Several of the teacher's tokens can belong to one word.
                    values = teacher["logit"][row, side][is_inside]
                    np.logaddexp.at(logits[index, side], positions[is_inside] + 1, values)
        is_usable = np.isfinite(logits).any(axis=2).all(axis=1)
        weights = (is_usable * self.config.teacher_weight).astype(np.float32)
        log_odds = teacher["log_odds"][examples["row"]]
        return {"teacher": logits, "teacher_weight": weights, "teacher_log_odds": log_odds}


def _pad(sequences: Sequence[np.ndarray]) -> np.ndarray:
    return keras.utils.pad_sequences(sequences, padding="post")
