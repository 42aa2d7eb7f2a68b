"""Answers a question from an index: retrieves passages, then reads them."""

import dataclasses
import numbers
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dcn_keras.answer import DocumentAnswer
from dcn_keras.documents.document import Document
from dcn_keras.documents.index_format import open_index
from dcn_keras.documents.retrieval import Passage, load_indexed_document, retrieve_passages
from dcn_keras.documents.sections import Section
from dcn_keras.errors import InputError
from dcn_keras.inference.answers import DOCUMENT_THRESHOLD, Arrays, merge_sections
from dcn_keras.inference.options import NEVER_ABSTAIN, PredictionOptions
from dcn_keras.inference.predictor import BasePredictor
from dcn_keras.text.offsets import encode_texts
from dcn_keras.utils.atomic_io import StrPath

_MAX_PASSAGE_COUNT = 1000
# The log-odds of an answer that a passage loses for each point of BM25 below the best passage.
_RETRIEVAL_WEIGHT = 0.5
_MAX_PENALTY = 10.0  # Keeps a confident answer within float32's resolution of no_answer_score.
# Read when nothing is retrieved, so that the graph still validates the question.
_BLANK_PASSAGE = Passage(0, "", 0, "", 0.0)


def search_index(
    predictor: BasePredictor,
    question: str,
    directory: StrPath,
    passage_count: int,
    options: PredictionOptions,
) -> list[DocumentAnswer]:
    """Returns the best answers in the `passage_count` passages that best match `question`."""
    if not isinstance(question, str):
        raise InputError(f"`question` must be text; received {type(question).__name__}.")
    is_integer = isinstance(passage_count, numbers.Integral)
    if not is_integer or not 1 <= passage_count <= _MAX_PASSAGE_COUNT:
        raise InputError(
            f"passage_count must be an integer from 1 to {_MAX_PASSAGE_COUNT}; "
            f"received {passage_count!r}."
        )
    with open_index(Path(directory)) as connection:
        passages = retrieve_passages(connection, question, int(passage_count)) or [_BLANK_PASSAGE]
        answers = _read_passages(predictor, question, passages, options)
        if not answers[0].answer:
            return answers
        file_ids = {passages[answer.document].file_id for answer in answers}
        documents = {file_id: load_indexed_document(connection, file_id) for file_id in file_ids}
    return [
        _locate_in_document(answer, passage, documents[passage.file_id])
        for answer in answers
        for passage in [passages[answer.document]]
    ]


def _read_passages(
    predictor: BasePredictor, question: str, passages: Sequence[Passage], options: PredictionOptions
) -> list[DocumentAnswer]:
    """Returns the best answers, each with its passage's index and offsets into that passage."""
    tensors = predictor.predict(
        encode_texts([question] * len(passages)),
        encode_texts(passage.text for passage in passages),
        dataclasses.replace(options, no_answer_threshold=NEVER_ABSTAIN),
    )
    outputs = {name: tensor.numpy() for name, tensor in tensors.items()}
    outputs = _apply_retrieval_prior(outputs, np.array([passage.score for passage in passages]))
    sections = [Section(Document(p.text, p.source), i, 0, p.text) for i, p in enumerate(passages)]
    threshold = predictor.resolve_threshold(options, DOCUMENT_THRESHOLD)
    return merge_sections(outputs, sections, threshold)


def _apply_retrieval_prior(outputs: Arrays, retrieval_scores: np.ndarray) -> Arrays:
    """Multiplies each passage's odds of having an answer by a prior that is 1 for the best one."""
    penalty = _RETRIEVAL_WEIGHT * (retrieval_scores.max() - retrieval_scores)
    prior = np.exp(-np.minimum(penalty, _MAX_PENALTY))
    no_answer_score = outputs["no_answer_score"]
    total = no_answer_score + prior * (1 - no_answer_score)
    return outputs | {
        "score": (outputs["score"] * (prior / total)[:, None]).astype(np.float32),
        "no_answer_score": (no_answer_score / total).astype(np.float32),
    }


def _locate_in_document(
    answer: DocumentAnswer, passage: Passage, document: Document
) -> DocumentAnswer:
    offsets = {name: answer[name] + passage.start for name in ("start", "end", "passage_start")}
    values: dict[str, Any] = vars(answer) | offsets
    values.update(context=document.text, page=document.get_page(offsets["start"]))
    return DocumentAnswer(**values)
