import asyncio

import pytest
from support import CASES, CHECKPOINTS, assert_same_answers

from dcn_keras import Document, QuestionAnswerer
from dcn_keras.inference.options import PredictionOptions
from dcn_keras.serving.batcher import Batcher
from dcn_keras.serving.document_search import search_with_batcher
from dcn_keras.serving.export import _create_signatures


def test_search_reports_an_export_that_abstains_for_every_document(tiny):
    def predict_top_k(question, context):
        return tiny.predictor.predict(question, context, PredictionOptions(2, 0.0))

    question, texts = "Who built the mill?", ["Ada built the mill in Oslo in 1902.", "Lima"]
    batcher = Batcher({"top_k": predict_top_k})
    [answer] = asyncio.run(search_with_batcher(batcher, question, list(map(Document, texts))))
    assert (answer.answer, answer.source) == ("", None)
    expected = tiny.answer(question, texts).no_answer_score
    assert answer.no_answer_score == pytest.approx(expected, abs=1e-5)


def test_search_ranks_a_checkpoints_documents_as_python_does():
    qa = QuestionAnswerer.from_preset(CHECKPOINTS / "bert")
    batcher = Batcher(_create_signatures(qa.predictor, PredictionOptions(5)))
    question, texts = (
        "Who built the mill?",
        [Document(case["context"], "file") for case in CASES[:4]],
    )
    answers = asyncio.run(search_with_batcher(batcher, question, texts))
    expected = qa.answer(question, texts, top_k=5, no_answer_threshold=0.5)
    assert len(expected) == 5
    assert_same_answers(answers, expected)
