"""The public facade over inference, training, storage and export."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

import keras

from dcn_keras import evaluation
from dcn_keras.answer import Answer, DocumentAnswer
from dcn_keras.config import Config
from dcn_keras.data import Record, load_records, stream_records
from dcn_keras.data.sources import Columns, Source
from dcn_keras.documents import Document
from dcn_keras.documents.retrieval import DEFAULT_PASSAGE_COUNT
from dcn_keras.effort import DEFAULT_EFFORT
from dcn_keras.errors import InputError
from dcn_keras.explaining.explanation import Explanation, explain_answer
from dcn_keras.inference.answers import predict_answers
from dcn_keras.inference.ensemble import create_ensemble
from dcn_keras.inference.extraction import extract_frame
from dcn_keras.inference.index_search import search_index
from dcn_keras.inference.options import PredictionOptions
from dcn_keras.inference.predictor import BasePredictor, SpanPredictor
from dcn_keras.inference.requests import answer_request
from dcn_keras.models.base import QuestionAnsweringModel
from dcn_keras.models.precision import resolve_policy
from dcn_keras.preprocessing.batches import Batches
from dcn_keras.presets import storage
from dcn_keras.serving.export import export_saved_model
from dcn_keras.text import Tokenizer
from dcn_keras.training import settings
from dcn_keras.training.batching import create_training_batches
from dcn_keras.training.model_factory import create_predictor
from dcn_keras.training.sources import load_sources, load_splits
from dcn_keras.training.trainer import Trainer
from dcn_keras.training.vocabulary import create_word_vectors
from dcn_keras.utils.atomic_io import StrPath

if TYPE_CHECKING:
    import pandas as pd

Contexts = str | Iterable[str]
Documents = Document | Iterable[Document] | Mapping[Any, str]
Row = Record | Mapping[str, Any]
Rows = os.PathLike[str] | Iterable[Any]


class QuestionAnswerer:
    """A model with its tokenizer: answers questions, trains on raw text, saves and exports.

    Create one with `from_preset` or `from_config`, or wrap a model of your own.

    Args:
        model: The network.
        tokenizer: The tokenizer whose ids the model's encoder expects.
        window: Replaces the model's maximum number of context tokens in one input.
        max_answer_tokens: Replaces the model's maximum answer length.
    """

    def __init__(
        self,
        model: QuestionAnsweringModel,
        tokenizer: Tokenizer,
        window: int | None = None,
        max_answer_tokens: int | None = None,
    ) -> None:
        model.set_limits(window, max_answer_tokens)
        self.predictor: BasePredictor = SpanPredictor(model, tokenizer)
        self._training_defaults = settings.get_default_config(model)

    @property
    def model(self) -> QuestionAnsweringModel:
        """The Keras model. An ensemble has none."""
        return self.predictor.get_single_member().model

    @property
    def tokenizer(self) -> Tokenizer:
        """The model's tokenizer. An ensemble has none."""
        return self.predictor.get_single_member().tokenizer

    @classmethod
    def from_preset(
        cls, preset: StrPath | Sequence[StrPath] | None = None, precision: str = "float32"
    ) -> Self:
        """Loads a trained model.

        Args:
            preset: The directory of a saved model or a training run, a bundled preset's name, a
                Hugging Face checkpoint as `"hf://OWNER/NAME"` or a directory, or None for the
                bundled default. A list of them makes an ensemble.
            precision: A Keras dtype policy, or `"auto"` for 16 bits where that is faster.
        """
        names = [preset] if isinstance(preset, str | os.PathLike | None) else list(preset)
        if not names:
            raise InputError("The list of presets is empty.")
        policy = resolve_policy(precision)
        members = [member for name in names for member in storage.load_preset(name, policy)]
        answerer = cls(members[0].model, members[0].tokenizer)
        answerer.predictor = create_ensemble(members)
        answerer._training_defaults = settings.get_fine_tuning_config(members[0].model)
        return answerer

    @classmethod
    def from_config(cls, name: str, data: Source = None, **overrides: Any) -> Self:
        """Creates an untrained model, and sets Keras's global random seed to the config's.

        Args:
            name: A named config, such as `"paper"`, `"cascade"` or `"tiny"`.
            data: Provides the vocabulary of random word vectors.
            **overrides: Fields of `Config`.
        """
        config = Config.named(name, **overrides)
        records = [] if data is None else load_sources(data, labelled=False)
        predictor = create_predictor(config, create_word_vectors(config, records))
        answerer = cls(predictor.model, predictor.tokenizer)
        answerer._training_defaults = config
        return answerer

    # A string and a mapping are also iterables, so the order of these overloads matters.
    @overload
    def answer(  # type: ignore[overload-overlap]
        self,
        question: str,
        context: Documents,
        top_k: None = None,
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> DocumentAnswer: ...

    @overload
    def answer(  # type: ignore[overload-overlap]
        self,
        question: str,
        context: Documents,
        top_k: int,
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> list[DocumentAnswer]: ...

    @overload
    def answer(
        self,
        question: Iterable[str],
        context: Documents,
        top_k: None = None,
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> list[DocumentAnswer]: ...

    @overload
    def answer(
        self,
        question: Iterable[str],
        context: Documents,
        top_k: int,
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> list[list[DocumentAnswer]]: ...

    @overload
    def answer(
        self,
        question: str | Row,
        context: Contexts | None = None,
        top_k: None = None,
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> Answer: ...

    @overload
    def answer(
        self,
        question: str | Row,
        context: Contexts | None = None,
        top_k: int = ...,
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> list[Answer]: ...

    @overload
    def answer(
        self,
        question: Rows,
        context: Contexts | None = None,
        top_k: None = None,
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> list[Answer]: ...

    @overload
    def answer(
        self,
        question: Rows,
        context: Contexts | None = None,
        top_k: int = ...,
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> list[list[Answer]]: ...

    def answer(
        self,
        question: str | Row | Rows,
        context: Contexts | Documents | None = None,
        top_k: int | None = None,
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> Answer | Sequence[Answer] | Sequence[Sequence[Answer]]:
        """Answers one question, or many.

        | `question` | `context` | Result |
        | --- | --- | --- |
        | text | text | an `Answer` |
        | text | a list of texts | the best `Answer` in any of them |
        | text | `Document`s, or `{name: text}` | the best `DocumentAnswer` in any of them |
        | a list | `Document`s, or `{name: text}` | a list with the same for each question |
        | a list | a list of equal length, or text | a list with an `Answer` for each question |
        | a data source, or pairs | None | a list with an `Answer` for each row |

        Args:
            question: See the table.
            context: See the table.
            top_k: Returns a list of up to this many answers, best first, in place of each one.
            no_answer_threshold: Returns an empty answer where `no_answer_score` exceeds it. None
                selects the model's stored threshold, or 0.5 for documents if it has none. 1 never
                abstains.
            effort: `"low"`, `"medium"` or `"high"`: a cascade's speed against its accuracy.
            max_answer_tokens: The maximum answer length. None selects the model's.
        """
        return answer_request(
            self.predictor,
            question,
            context,
            top_k,
            no_answer_threshold=no_answer_threshold,
            effort=effort,
            max_answer_tokens=max_answer_tokens,
        )

    __call__ = answer

    def predict(
        self,
        data: Source,
        no_answer_threshold: float | None = None,
        columns: Columns = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> Iterator[tuple[str, Answer]]:
        """Yields each question's id and answer as `data` is read."""
        options = PredictionOptions(1, no_answer_threshold, effort, max_answer_tokens)
        for record, answers in predict_answers(
            self.predictor, stream_records(data, columns), options
        ):
            yield record.id, answers[0]

    def search(
        self,
        question: str,
        index: StrPath,
        top_k: int = 1,
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
        passage_count: int = DEFAULT_PASSAGE_COUNT,
    ) -> list[DocumentAnswer]:
        """Returns up to `top_k` answers from an index, or one empty answer if it has none.

        `index` is a directory from `update_index` or `dcn index`. The model reads the
        `passage_count` passages that best match `question`. The other arguments are `answer`'s.
        """
        options = PredictionOptions(top_k, no_answer_threshold, effort, max_answer_tokens)
        return search_index(self.predictor, question, index, passage_count, options)

    def extract(
        self,
        documents: StrPath | Document | Iterable[Document | str] | Mapping[Any, str],
        fields: Mapping[str, str],
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> "pd.DataFrame":
        """Returns a row for each document: `source`, then `NAME` and `NAME_score` for each field.

        Args:
            documents: `Document`s, texts, `{name: text}`, or the path of a file or a directory.
            fields: The question for each field's name.
            no_answer_threshold: Where `no_answer_score` exceeds it, the field's value is missing
                and its score is 0. None selects 0.5.
            effort: As for `answer`.
            max_answer_tokens: As for `answer`.
        """
        options = PredictionOptions(1, no_answer_threshold, effort, max_answer_tokens)
        return extract_frame(self.predictor, documents, fields, options)

    def explain(
        self,
        question: str,
        context: str,
        output: StrPath | None = None,
        effort: str = DEFAULT_EFFORT,
    ) -> Explanation:
        """Traces the decoder's iterations and the coattention, and draws them in `output`."""
        return explain_answer(self.predictor, question, context, output, effort=effort)

    def evaluate(
        self,
        data: Source,
        no_answer_threshold: float | None = None,
        report: StrPath | None = None,
        columns: Columns = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> dict[str, float]:
        """Returns `exact_match`, `f1` and `total` by SQuAD's rules, and writes an HTML `report`."""
        records = load_records(data, labelled=True, columns=columns)
        answers = self.predict(records, no_answer_threshold, None, effort, max_answer_tokens)
        return evaluation.evaluate(records, answers, report)

    def fit(
        self,
        data: Source,
        validation_data: Source = None,
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        verbose: int | str = "auto",
        validation_split: float = 0.0,
        columns: Columns = None,
        **overrides: Any,
    ) -> keras.callbacks.History:
        """Trains a new model with its config's settings, or a trained one with fine-tuning ones.

        Args:
            data: Labelled questions: a path, a list of paths, records, a pandas frame or tf.data.
            validation_data: Adds `val_loss`, `val_exact_match` and `val_f1` to the logs. If some
                of its questions are unanswerable, it also sets `model.no_answer_threshold`.
            callbacks: Keras callbacks. Their `model` is `self.model`.
            verbose: As in Keras.
            validation_split: Without `validation_data`, the approximate fraction of `data` to
                hold out for validation, in whole articles or contexts.
            columns: Column names by field, such as `{"question": "query"}`.
            **overrides: Fields of `TrainingConfig`, `window` and `max_answer_tokens`.
        """
        predictor = self.predictor.get_single_member()
        config, limits = settings.apply_overrides(self._training_defaults, overrides)
        records, validation = load_splits(data, validation_data, validation_split, columns)
        trainer = Trainer(predictor, config, limits, records, validation)
        history = trainer.fit(list(callbacks or ()), verbose)
        self._training_defaults = settings.get_fine_tuning_config(self.model)
        return history

    def batches(self, data: Source, columns: Columns = None, **overrides: Any) -> Batches:
        """Returns `fit`'s batches. Pass their `dataset()` and `steps_per_epoch` to `model.fit`."""
        predictor = self.predictor.get_single_member()
        config, limits = settings.apply_overrides(self._training_defaults, overrides)
        return create_training_batches(
            predictor, load_sources(data, columns=columns), config, limits
        )

    def save_to_preset(self, folder: StrPath, quantize: bool = False) -> None:
        """Saves a directory for `from_preset`. `quantize` stores the matrices in 8 bits."""
        storage.save_preset(self.predictor, folder, quantize)

    def export(
        self,
        folder: StrPath,
        top_k: int = 5,
        no_answer_threshold: float | None = None,
        effort: str = DEFAULT_EFFORT,
        max_answer_tokens: int | None = None,
    ) -> Path:
        """Writes the next version of a SavedModel for TF Serving, and returns its path."""
        options = PredictionOptions(top_k, no_answer_threshold, effort, max_answer_tokens)
        return export_saved_model(self.predictor, Path(folder), options)
