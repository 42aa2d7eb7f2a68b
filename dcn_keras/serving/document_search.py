"""Answers the page's question about several documents with an exported model."""

from typing import Any

import numpy as np

from dcn_keras.answer import DocumentAnswer
from dcn_keras.documents import Document
from dcn_keras.documents.sections import split_sections
from dcn_keras.errors import InputError
from dcn_keras.inference.answers import DOCUMENT_THRESHOLD, merge_sections
from dcn_keras.serving import rest
from dcn_keras.serving.batcher import Batcher

MAX_DOCUMENTS = 1000
_MAX_QUESTION_CHARACTERS = 10_000  # Each row of the request has a copy of the question.


def parse_search_request(body: bytes) -> tuple[str, list[Document]]:
    """Returns the question and the documents of a JSON body, or raises `InputError`."""
    match rest.parse_json(body):
        case {"question": str(question), "documents": list(values)}:
            if not 1 <= len(values) <= MAX_DOCUMENTS:
                raise InputError(
                    f"A request must have 1 to {MAX_DOCUMENTS} documents; received {len(values)}."
                )
            if len(question) > _MAX_QUESTION_CHARACTERS:
                raise InputError(f"The question is over {_MAX_QUESTION_CHARACTERS:,} characters.")
            return question, [_convert_document(value) for value in values]
    raise InputError("The request must have a string 'question' and a list 'documents'.")


async def search_with_batcher(
    batcher: Batcher, question: str, documents: list[Document]
) -> list[DocumentAnswer]:
    """Returns the best answers of the `top_k` signature in any of `documents`."""
    sections = list(split_sections(documents))
    questions = [question.encode("utf-8", "surrogateescape")] * len(sections)
    contexts = [section.text.encode("utf-8", "surrogateescape") for section in sections]
    outputs = await batcher.predict(rest.PredictRequest("top_k", questions, contexts, True))
    if (outputs["status"] == b"ok").any() and not outputs["end"].any():  # The export abstained.
        score = float(outputs["no_answer_score"].min())
        return [DocumentAnswer("", 0, 0, score, score)]
    # The signature does not have these outputs, except for a checkpoint's `relevance`.
    outputs["iterations"] = np.zeros(len(sections), np.int32)
    outputs.setdefault("relevance", np.zeros(len(sections), np.float32))
    outputs["best_span_text"] = outputs["answer"][:, 0]
    return merge_sections(outputs, sections, DOCUMENT_THRESHOLD)


def _convert_document(value: Any) -> Document:
    match value:
        case {"text": str(text), "source": str(source)}:
            offsets = value.get("page_offsets", [])
            if isinstance(offsets, list) and all(isinstance(offset, int) for offset in offsets):
                return Document(text, source, tuple(offsets))
    raise InputError(
        "A document must have strings 'text' and 'source', and integer 'page_offsets'."
    )
