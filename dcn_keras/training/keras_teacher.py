"""Runs a preset, or a BERT, DistilBERT or RoBERTa checkpoint, as a teacher."""

import numpy as np
import tensorflow as tf

from dcn_keras.inference.ensemble import create_ensemble
from dcn_keras.limits import MAX_QUESTION_TOKENS
from dcn_keras.models.precision import resolve_policy
from dcn_keras.presets.storage import load_preset
from dcn_keras.text.offsets import TextBuffer, encode_texts
from dcn_keras.text.windows import slice_padded
from dcn_keras.training.teacher_logits import Excerpt, TeacherLogits

_CPU_BATCH_SIZE, _GPU_BATCH_SIZE = 32, 64


class KerasTeacher:
    """The preset or question-answering checkpoint `source`, in 16 bits where that is faster."""

    def __init__(self, source: str) -> None:
        predictor = create_ensemble(load_preset(source, resolve_policy("auto"))).get_single_member()
        self._model, self._tokenizer = predictor.model, predictor.tokenizer
        specs = [tf.TensorSpec([None], tf.string)] * 2
        self._function = tf.function(self._compute_logits, specs, autograph=False)
        self.batch_size = (
            _GPU_BATCH_SIZE if tf.config.get_visible_devices("GPU") else _CPU_BATCH_SIZE
        )

    def __call__(self, excerpts: list[Excerpt]) -> TeacherLogits:
        """Reads each excerpt as far as the model has positions."""
        texts = map(encode_texts, zip(*excerpts, strict=True))
        return TeacherLogits(*map(np.asarray, self._function(*texts)))

    def _compute_logits(self, question: tf.Tensor, context: tf.Tensor) -> list[tf.Tensor]:
        with tf.device("CPU"):
            questions, contexts = self._tokenizer(question), self._tokenizer(context)
            byte_offsets = tf.stack([contexts.starts, contexts.ends])
            offsets = TextBuffer(context).count_code_points(contexts.text_index, byte_offsets)
        question_lengths = tf.minimum(questions.lengths, MAX_QUESTION_TOKENS)
        max_lengths = self._model.encoder.max_window + MAX_QUESTION_TOKENS - question_lengths
        lengths = tf.minimum(contexts.lengths, max_lengths)
        starts, ends = (
            slice_padded(offsets[side], contexts.splits[:-1], lengths) for side in (0, 1)
        )
        inputs = contexts.slice_inputs("document", contexts.splits[:-1], lengths)
        inputs |= questions.slice_inputs("question", questions.splits[:-1], question_lengths)
        ranges = tf.pad(tf.stack([starts, ends], axis=2), [[0, 0], [1, 0], [0, 0]])
        logits = self._model(inputs, training=False)["scores"][:, -1]
        return [logits, ranges[..., 0] < ranges[..., 1], ranges]
