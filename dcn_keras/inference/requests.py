"""Interprets the argument forms of `QuestionAnswerer.answer`."""

import dataclasses
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from dcn_keras.answer import Answer
from dcn_keras.data.records import Record
from dcn_keras.data.sources import iterate_rows
from dcn_keras.documents.document import Document
from dcn_keras.errors import InputError
from dcn_keras.inference.answers import predict_answers, search_contexts, search_documents
from dcn_keras.inference.options import PredictionOptions
from dcn_keras.inference.predictor import BasePredictor

_SQUAD_LEVELS = {"data", "paragraphs", "qas"}


def answer_request(
    predictor: BasePredictor, question: Any, context: Any, top_k: int | None, **options: Any
) -> Any:
    """Returns the result that `QuestionAnswerer.answer` documents for its arguments."""
    validated = PredictionOptions(1 if top_k is None else top_k, **options)
    rows: Sequence[Sequence[Answer]]
    is_single = isinstance(question, str)
    context = list(context) if isinstance(context, Iterator) else context
    if (documents := find_documents(context)) is not None:
        questions = [question] if is_single else _list_texts(question, "question")
        rows = search_documents(predictor, questions, documents, validated)
    elif is_single and context is not None and not isinstance(context, str):
        rows = [search_contexts(predictor, _create_search_records(question, context), validated)]
    else:
        records, is_single = _create_records(question, context)
        rows = [answers for _, answers in predict_answers(predictor, records, validated)]
    results = [answers[0] if top_k is None else answers for answers in rows]
    return results[0] if is_single else results


def find_documents(context: Any) -> list[Document] | None:
    """Returns the documents of a `Document`, several or `{name: text}`; otherwise None."""
    if isinstance(context, Document):
        return [context]
    if isinstance(context, Mapping):
        return [
            dataclasses.replace(value, source=str(name))
            if isinstance(value, Document)
            else Document(value, str(name))
            for name, value in context.items()
        ]
    if isinstance(context, str) or not isinstance(context, Collection):
        return None
    if not any(isinstance(item, Document) for item in context):
        return None
    if not all(isinstance(item, Document) for item in context):
        raise InputError("`context` mixes Documents with other values. Use `Document(text, name)`.")
    return list(context)


def _create_search_records(question: str, contexts: Any) -> list[Record]:
    texts = _list_texts(contexts)
    if not texts:
        raise InputError("`context` is an empty list.")
    return [Record(f"on document {index}", question, text) for index, text in enumerate(texts)]


def _create_records(question: Any, context: Any) -> tuple[list[Record], bool]:
    """Returns the records to answer, and whether the caller passed a single question."""
    if context is None:
        if isinstance(question, str) and not question.startswith("tfds:"):
            raise InputError("The context is missing. Pass a data file as a `pathlib.Path`.")
        if not isinstance(question, Iterable | os.PathLike):
            raise InputError(f"`question` must be text or data; received {question!r}.")
        if isinstance(question, Record):
            return [question], True
        records = list(iterate_rows(question))
        is_flat = isinstance(question, Mapping) and (
            "question" in question or not _SQUAD_LEVELS & {str(key).lower() for key in question}
        )
        return records, is_flat and len(records) == 1
    if isinstance(question, str):
        return [Record("", question, context)], True
    questions = _list_texts(question, "question")
    contexts = [context] * len(questions) if isinstance(context, str) else _list_texts(context)
    if len(questions) != len(contexts):
        raise InputError(f"There are {len(questions)} questions but {len(contexts)} contexts.")
    pairs = enumerate(zip(questions, contexts, strict=True))
    return [Record(str(index), *pair) for index, pair in pairs], False


def _list_texts(values: Any, name: str = "context") -> list[str]:
    # Iteration would give a table's or a mapping's keys, and a set's items in no defined order.
    if hasattr(values, "columns") or isinstance(values, Mapping | Set):
        raise InputError(
            f"`{name}` must be text or a sequence of texts; received a {type(values).__name__}. "
            "Pass one column of a table."
        )
    texts = list(values) if isinstance(values, Iterable) else [values]
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"A {name} must be text; received {type(text).__name__}.")
    return texts
