"""A model handler for Apache Beam's `RunInference`. It requires the `beam` extra."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from apache_beam.ml.inference.base import ModelHandler, PredictionResult

from dcn_keras.data import iterate_rows
from dcn_keras.effort import DEFAULT_EFFORT
from dcn_keras.errors import InputError
from dcn_keras.utils.atomic_io import StrPath

if TYPE_CHECKING:
    from dcn_keras.question_answerer import QuestionAnswerer


class QuestionAnswererHandler(ModelHandler[Any, PredictionResult, "QuestionAnswerer"]):
    """Answers each element: a `Record`, a mapping with `question` and `context`, or such a pair.

    A result's `example` is the element, and its `inference` is a dict with the answer's fields,
    as `dcn predict` writes them. Each worker process loads the model once.

    Args:
        preset: As for `QuestionAnswerer.from_preset`. A directory must exist on every worker.
        precision: Likewise. With "auto", results can depend on the worker's processor.
        no_answer_threshold: As for `QuestionAnswerer.answer`.
        effort: Likewise.
        **handler_options: Passed to Beam's `ModelHandler`, such as `max_batch_size`.
    """

    def __init__(
        self,
        preset: StrPath | Sequence[StrPath] | None = None,
        precision: str = "float32",
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        **handler_options: Any,
    ) -> None:
        super().__init__(**handler_options)
        self._preset = preset
        self._precision = precision
        self._options: dict[str, Any] = {
            "no_answer_threshold": no_answer_threshold,
            "effort": effort,
        }

    def load_model(self) -> "QuestionAnswerer":
        """Loads the model in a worker. The process that builds the pipeline needs no TensorFlow."""
        from dcn_keras.question_answerer import QuestionAnswerer

        return QuestionAnswerer.from_preset(self._preset, self._precision)

    def run_inference(
        self,
        batch: Sequence[Any],
        model: "QuestionAnswerer",
        inference_args: dict[str, Any] | None = None,
    ) -> Iterable[PredictionResult]:
        """Answers `batch`. `inference_args` are keywords of `QuestionAnswerer.answer`."""
        records = list(iterate_rows(batch))
        if len(records) != len(batch):
            raise InputError(
                f"Each element must be one question; received {len(records)} in {len(batch)}."
            )
        answers = model.answer(records, **self._options | (inference_args or {}))
        pairs = zip(batch, answers, strict=True)
        return [PredictionResult(element, answer.span_fields()) for element, answer in pairs]
