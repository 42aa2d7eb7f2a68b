"""Runs a predictor on records, and converts its tensors to `Answer` objects."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from dcn_keras.answer import Answer, DocumentAnswer
from dcn_keras.data.records import Record
from dcn_keras.documents.document import Document
from dcn_keras.documents.sections import Section, split_sections
from dcn_keras.errors import InputError
from dcn_keras.inference import postprocessor
from dcn_keras.inference.options import NEVER_ABSTAIN, PredictionOptions
from dcn_keras.inference.predictor import BasePredictor
from dcn_keras.preprocessing.preprocessor import STATUS_OK, raise_for_status
from dcn_keras.text.offsets import encode_texts

Arrays = dict[str, np.ndarray]

DOCUMENT_THRESHOLD = 0.5  # The no-answer threshold for documents, if the model stores none.
# A call to the graph ends at whichever of these limits it reaches first.
_ROWS_PER_CALL = 1024
_CHARACTERS_PER_CALL = 4_000_000  # A repeated context counts once.
_TOTAL_CHARACTERS_PER_CALL = 64_000_000  # The input tensor has a copy of it for each row.


def predict_answers(
    predictor: BasePredictor, records: Iterable[Record], options: PredictionOptions
) -> Iterator[tuple[Record, list[Answer]]]:
    """Yields each record with its best answers. Only one batch is in memory at a time."""
    for batch, outputs in _predict_batches(predictor, records, options):
        answers = _convert_outputs(outputs, [[record.context] for record in batch])
        yield from zip(batch, answers, strict=True)


def search_contexts(
    predictor: BasePredictor, records: Sequence[Record], options: PredictionOptions
) -> list[Answer]:
    """Returns the best answers in any of `records`, which all have the same question."""
    row_options = dataclasses.replace(options, no_answer_threshold=NEVER_ABSTAIN)
    outputs = concatenate_rows([o for _, o in _predict_batches(predictor, records, row_options)])
    contexts = [record.context for record in records]
    return _merge_rows(outputs, contexts, predictor.resolve_threshold(options))


def search_documents(
    predictor: BasePredictor,
    questions: Sequence[str],
    documents: Iterable[Document],
    options: PredictionOptions,
) -> list[list[DocumentAnswer]]:
    """Returns, for each of `questions`, the best answers in any of `documents`."""
    results = list(_predict_sections(predictor, questions, documents, options))
    if not questions:
        return []
    if not results:
        raise InputError("There are no documents.")
    return _answer_questions(predictor, results, len(questions), options)


def search_each_document(
    predictor: BasePredictor,
    questions: Sequence[str],
    documents: Iterable[Document],
    options: PredictionOptions,
) -> Iterator[tuple[Document, list[list[DocumentAnswer]]]]:
    """Yields each document with its best answers to each question, one batch at a time."""
    results = _predict_sections(predictor, questions, documents, options)
    for _, group in itertools.groupby(results, lambda result: result[0].document_index):
        parts = list(group)
        yield parts[0][0].document, _answer_questions(predictor, parts, len(questions), options)


def merge_sections(
    outputs: Arrays, sections: Sequence[Section], threshold: float
) -> list[DocumentAnswer]:
    """Returns the best answers in `outputs`, which has one question's row for each section.

    A section that the graph refused, such as a blank one, has no answer.
    """
    for status in outputs["status"]:
        if status.startswith(b"question"):
            raise_for_status(status.decode(), "")
    accepted = np.flatnonzero(outputs["status"] == STATUS_OK.encode()).tolist()
    if not accepted:
        return [DocumentAnswer("", 0, 0, 1.0, 1.0)]
    outputs = {name: values[accepted] for name, values in outputs.items()}
    answers = _merge_rows(outputs, [sections[index].text for index in accepted], threshold)
    return [_locate_answer(answer, sections[accepted[answer.document]]) for answer in answers]


def concatenate_rows(batches: Sequence[Arrays]) -> Arrays:
    """Returns the rows of all `batches`."""
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _predict_sections(
    predictor: BasePredictor,
    questions: Sequence[str],
    documents: Iterable[Document],
    options: PredictionOptions,
) -> Iterator[tuple[Section, Arrays]]:
    """Yields each section with one row for each question. Its rows share a call to the graph."""
    if not questions:
        return
    sections, pending_sections = itertools.tee(split_sections(documents))
    records = (Record("", question, s.text) for s in sections for question in questions)
    options = dataclasses.replace(options, no_answer_threshold=NEVER_ABSTAIN)
    rows = (
        {name: values[index : index + 1] for name, values in outputs.items()}
        for batch, outputs in _predict_batches(predictor, records, options, "question")
        for index in range(len(batch))
    )
    for section_rows in itertools.batched(rows, len(questions), strict=True):
        yield next(pending_sections), concatenate_rows(section_rows)


def _answer_questions(
    predictor: BasePredictor,
    results: Sequence[tuple[Section, Arrays]],
    question_count: int,
    options: PredictionOptions,
) -> list[list[DocumentAnswer]]:
    threshold = predictor.resolve_threshold(options, DOCUMENT_THRESHOLD)
    sections = [section for section, _ in results]
    outputs = concatenate_rows([rows for _, rows in results])
    return [
        merge_sections(
            {name: values[index::question_count] for name, values in outputs.items()},
            sections,
            threshold,
        )
        for index in range(question_count)
    ]


def _locate_answer(answer: Answer, section: Section) -> DocumentAnswer:
    """Converts an answer in `section` to one in its document."""
    values: dict[str, Any] = dict(vars(answer), context="")
    if not answer.answer:
        return DocumentAnswer(**values)
    document = section.document
    start, end = section.offset + answer.start, section.offset + answer.end
    passage_start, passage_end = document.find_passage(start, end)
    values.update(start=start, end=end, document=section.document_index, context=document.text)
    return DocumentAnswer(
        **values,
        source=document.source,
        page=document.get_page(start),
        passage=document.text[passage_start:passage_end],
        passage_start=passage_start,
    )


def _merge_rows(outputs: Arrays, contexts: Sequence[str], threshold: float) -> list[Answer]:
    """Returns the best answers in `outputs`, which has one question's row for each context."""
    if len(contexts) > 1 or outputs["no_answer_score"][0] > threshold:
        tensors = {name: tf.constant(values) for name, values in outputs.items()}
        merged = postprocessor.merge_documents(tensors) if len(contexts) > 1 else tensors
        outputs = _convert_to_arrays(postprocessor.apply_no_answer_threshold(merged, threshold))
    return _convert_outputs(outputs, [contexts])[0]


def _predict_batches(
    predictor: BasePredictor,
    records: Iterable[Record],
    options: PredictionOptions,
    checked_field: str = "",
) -> Iterator[tuple[list[Record], Arrays]]:
    """Yields batches with their outputs. Raises for a refused `checked_field`, or any field."""
    for batch in _split_batches(records):
        questions = encode_texts(record.question for record in batch)
        outputs = predictor.predict(questions, encode_texts(r.context for r in batch), options)
        for record, status in zip(batch, outputs["status"].numpy(), strict=True):
            if status.decode().startswith(checked_field):
                raise_for_status(status.decode(), record.id)
        yield batch, _convert_to_arrays(outputs)


def _convert_to_arrays(outputs: postprocessor.Outputs) -> Arrays:
    return {name: tensor.numpy() for name, tensor in outputs.items()}


def _convert_outputs(outputs: Arrays, documents: Sequence[Sequence[str]]) -> list[list[Answer]]:
    """Returns each row's answers. `documents` has the texts that each row was searched in."""
    columns = {name: values.tolist() for name, values in outputs.items()}
    results = []
    for row, texts in enumerate(documents):
        values = {name: column[row] for name, column in columns.items()}
        if not values["best_span_text"]:
            raise InputError("The model returned no finite score: its weights are damaged.")
        answers = []
        for rank, text in enumerate(values["answer"]):
            if text or rank == 0:
                document = values["document"][rank] if "document" in values else 0
                answer = Answer(
                    answer=text.decode(),
                    start=values["start"][rank],
                    end=values["end"][rank],
                    score=values["score"][rank],
                    no_answer_score=values["no_answer_score"],
                    document=document,
                    context=texts[document],
                    iterations=values["iterations"],
                    best_span_text=(text or values["best_span_text"]).decode(),
                )
                answers.append(answer)
        results.append(answers)
    return results


def _split_batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Yields batches. Adjacent rows with one context stay together, so that it is encoded once."""
    batch: list[Record] = []
    contexts: set[str] = set()
    distinct_count = total_count = 0
    for record in records:
        is_full = len(batch) >= _ROWS_PER_CALL or total_count >= _TOTAL_CHARACTERS_PER_CALL
        if is_full or (distinct_count >= _CHARACTERS_PER_CALL and record.context not in contexts):
            yield batch
            batch, contexts, distinct_count, total_count = [], set(), 0, 0
        batch.append(record)
        total_count += len(record.context)
        if record.context not in contexts:
            contexts.add(record.context)
            distinct_count += len(record.context)
    if batch:
        yield batch
