"""A preset's SavedModel, called in the benchmark's process."""

import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import tensorflow as tf

from dcn_keras import QuestionAnswerer

_ROWS_PER_CALL = 1024


class ExportedModel:
    """Calls the default signature of the SavedModel in `directory`."""

    def __init__(self, directory: Path) -> None:
        self._model = tf.saved_model.load(str(directory))

    @classmethod
    def from_question_answerer(cls, qa: QuestionAnswerer) -> Self:
        """Exports `qa` to a temporary directory, and loads it."""
        with tempfile.TemporaryDirectory() as directory:
            return cls(qa.export(directory))

    def predict(self, pairs: Sequence[tuple[str, str]]) -> tuple[list[str], np.ndarray]:
        """Returns the answer and the no-answer score for each question and context."""
        answers, no_answer_scores = [], []
        for batch in itertools.batched(pairs, _ROWS_PER_CALL, strict=False):
            question, context = map(tf.constant, zip(*batch, strict=True))
            outputs = self._model.signatures["serving_default"](question=question, context=context)
            answers += [text.decode() for text in outputs["answer"].numpy()]
            no_answer_scores += outputs["no_answer_score"].numpy().tolist()
        return answers, np.array(no_answer_scores)

    def answer(self, pairs: Sequence[tuple[str, str]]) -> list[str]:
        """Returns the answer for each question and context."""
        return self.predict(pairs)[0]
