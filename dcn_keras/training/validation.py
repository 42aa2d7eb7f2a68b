"""Scores a model on validation data, and calibrates its no-answer threshold."""

from collections.abc import Sequence
from typing import Any

import keras

from dcn_keras import evaluation
from dcn_keras.data.records import Record
from dcn_keras.evaluation.squad import has_unanswerable
from dcn_keras.evaluation.threshold import find_best_threshold
from dcn_keras.inference.answers import predict_answers
from dcn_keras.inference.options import NEVER_ABSTAIN, PredictionOptions
from dcn_keras.inference.predictor import SpanPredictor
from dcn_keras.training.digests import digest_weights

METRIC_NAMES = "val_exact_match", "val_f1"


class SquadMetricsCallback(keras.callbacks.Callback):
    """Adds `METRIC_NAMES` to each epoch's logs, for the callbacks after it.

    If some of `records` are unanswerable, it first sets the model's `no_answer_threshold` to the
    best one for them. Otherwise the stored threshold applies. Either way the metrics are those
    of `QuestionAnswerer.evaluate`.
    """

    def __init__(self, predictor: SpanPredictor, records: Sequence[Record]) -> None:
        super().__init__()
        self.predictor = predictor
        self.records = records
        self._calibrates = has_unanswerable(records)
        self._calibrated_weights_digest = ""

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Adds the metrics, and the threshold if it is calibrated."""
        texts = self._calibrate_threshold() if self._calibrates else self._predict_texts()
        scores = evaluation.score(self.records, texts)
        logs.update({name: scores[name.removeprefix("val_")] for name in METRIC_NAMES})
        if self._calibrates:
            logs["no_answer_threshold"] = self.predictor.model.no_answer_threshold

    def recalibrate_if_restored(self) -> None:
        """Calibrates again if a callback such as `EarlyStopping` has replaced the weights."""
        if self._calibrates and self._calibrated_weights_digest != digest_weights(self.predictor):
            self._calibrate_threshold()

    def _predict_texts(self) -> dict[str, str]:
        results = predict_answers(self.predictor, self.records, PredictionOptions())
        return {record.id: answers[0].answer for record, answers in results}

    def _calibrate_threshold(self) -> dict[str, str]:
        """Stores the best threshold in the model, and returns the answer texts that it gives."""
        options = PredictionOptions(no_answer_threshold=NEVER_ABSTAIN)
        spans = {r.id: a[0] for r, a in predict_answers(self.predictor, self.records, options)}
        threshold, _ = find_best_threshold(self.records, spans)
        self.predictor.model.no_answer_threshold = threshold
        self._calibrated_weights_digest = digest_weights(self.predictor)
        return {id_: "" if a.no_answer_score > threshold else a.answer for id_, a in spans.items()}
