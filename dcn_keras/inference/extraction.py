"""Extracts the same fields from each of many documents."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from dcn_keras.documents import Document, iterate_documents
from dcn_keras.documents.fields import EXTRACTION_THRESHOLD, list_columns
from dcn_keras.errors import InputError
from dcn_keras.inference.answers import search_each_document
from dcn_keras.inference.options import PredictionOptions
from dcn_keras.inference.predictor import BasePredictor
from dcn_keras.inference.requests import find_documents

if TYPE_CHECKING:
    import pandas as pd


def extract_rows(
    predictor: BasePredictor,
    documents: Iterable[Document],
    fields: Mapping[str, str],
    options: PredictionOptions,
    document_count: int | None = None,
) -> Iterator[dict[str, Any]]:
    """Yields a row for each document. An absent field has the value None and the score 0.

    On a terminal, a progress bar counts up to `document_count`.
    """
    columns = list_columns(fields)
    if options.no_answer_threshold is None:
        options = dataclasses.replace(options, no_answer_threshold=EXTRACTION_THRESHOLD)
    results = search_each_document(predictor, list(fields.values()), documents, options)
    progress = tqdm(results, total=document_count, unit=" documents", disable=None, smoothing=0)
    for document, answers in progress:
        values: list[Any] = [document.source]
        for best, *_ in answers:
            values += (best.answer, best.score) if best.answer else (None, 0.0)
        yield dict(zip(columns, values, strict=True))


def extract_frame(
    predictor: BasePredictor, documents: Any, fields: Mapping[str, str], options: PredictionOptions
) -> "pd.DataFrame":
    """Returns the result that `QuestionAnswerer.extract` documents for its arguments."""
    import pandas as pd

    columns = list_columns(fields)
    documents = _resolve_documents(documents)
    count = len(documents) if isinstance(documents, Sized) else None
    return pd.DataFrame(extract_rows(predictor, documents, fields, options, count), columns=columns)


def _resolve_documents(documents: Any) -> Iterable[Document]:
    if isinstance(documents, str | os.PathLike):
        return iterate_documents(documents)
    if isinstance(documents, Document | Mapping):
        return find_documents(documents) or []
    # Iteration would give a table's column names.
    if hasattr(documents, "columns") or not isinstance(documents, Iterable):
        raise InputError(
            "`documents` must be Documents, texts, a {name: text} mapping or a path; "
            f"received {type(documents).__name__}."
        )
    converted = (
        item if isinstance(item, Document) else Document(item, str(index))
        for index, item in enumerate(documents)
    )
    return list(converted) if isinstance(documents, Sized) else converted
