import json

import pytest
from support import assert_same_answers

from dcn_keras import Document, InputError
from dcn_keras.documents import sections
from dcn_keras.inference import answers
from dcn_keras.inference.options import PredictionOptions

QUESTIONS = ["Who built the mill?", "Where is the tower?"]
MILL = "Ada built the mill in Oslo in 1902."
TOWER = "Finn built the tower in Lima in 1911."
DOCUMENTS = [Document(TOWER, "tower.txt"), Document(f"\n\n\n{MILL}", "mill.pdf", (0, 2))]
ALWAYS_ANSWER = {"no_answer_threshold": 1}


@pytest.fixture
def row_counts(tiny, monkeypatch):
    """The row count of each call to the graph."""
    counts, predict = [], tiny.predictor.predict

    def record_call(question, *arguments):
        counts.append(len(question))
        return predict(question, *arguments)

    monkeypatch.setattr(tiny.predictor, "predict", record_call)
    return counts


def test_answers_equal_those_for_plain_contexts_and_add_their_location(tiny):
    plain = tiny.answer(QUESTIONS[0], [d.text for d in DOCUMENTS], top_k=4)
    located = tiny.answer(QUESTIONS[0], iter(DOCUMENTS), top_k=4, **ALWAYS_ANSWER)
    assert list(plain[0]) == ["answer", "start", "end", "score", "no_answer_score", "document"]
    locations = [
        {"source": "tower.txt", "page": None, "passage": TOWER, "passage_start": 0},
        {"source": "mill.pdf", "page": 2, "passage": MILL, "passage_start": 3},
    ]
    assert_same_answers(located, [a.to_dict() | locations[a.document] for a in plain])
    assert json.loads(json.dumps(located[0].to_dict())) == dict(located[0])


def test_questions_share_documents_in_one_call(tiny, row_counts, monkeypatch):
    monkeypatch.setattr(answers, "_CHARACTERS_PER_CALL", 1)
    together = tiny.answer(QUESTIONS, DOCUMENTS, **ALWAYS_ANSWER)
    assert row_counts == [2, 2]
    assert_same_answers(together, [tiny.answer(q, DOCUMENTS, **ALWAYS_ANSWER) for q in QUESTIONS])
    assert tiny.answer([], DOCUMENTS) == []


def test_search_each_document_equals_separate_searches(tiny, row_counts):
    options = PredictionOptions(**ALWAYS_ANSWER)
    results = list(answers.search_each_document(tiny.predictor, QUESTIONS, DOCUMENTS, options))
    assert row_counts == [4]
    assert [document for document, _ in results] == DOCUMENTS
    for document, rows in results:
        expected = tiny.answer(QUESTIONS, document, **ALWAYS_ANSWER)
        assert_same_answers([dict(row[0], document=0) for row in rows], expected)


def test_blank_and_invalid_documents_do_not_fail_the_others(tiny):
    texts = {"blank": " \u200b", "invalid": "\udc80", "<b>": MILL}
    answer = tiny.answer(QUESTIONS[0], texts, **ALWAYS_ANSWER)
    assert (answer.answer, answer.source, answer.document) == ("Ada", "<b>", 2)
    assert "&lt;b&gt;" in answer._repr_html_()
    assert tiny.answer(QUESTIONS[0], {"blank": ""}).answer == ""


def test_long_document_is_split_and_keeps_its_offsets(tiny, monkeypatch):
    monkeypatch.setattr(sections, "_MAX_CHARACTERS", 50)
    text = f"{TOWER}\n\n{MILL}\n\n{'x' * 70}"
    parts = [section.text for section in sections.split_sections([Document(text)])]
    assert ("".join(parts), max(map(len, parts))) == (text, 50)
    found = tiny.answer(QUESTIONS[0], {"long": text}, top_k=20, **ALWAYS_ANSWER)
    assert all(text[a.start : a.end] == a.answer and a.document == 0 for a in found)
    assert ("Ada", MILL) in {(a.answer, a.passage) for a in found}


def test_documents_abstain_by_default_unless_the_model_stores_a_threshold(tiny, monkeypatch):
    monkeypatch.setattr(answers, "DOCUMENT_THRESHOLD", 0.0)
    monkeypatch.setattr(tiny.model, "no_answer_threshold", None)
    for documents in DOCUMENTS, DOCUMENTS[0]:
        answer = tiny.answer(QUESTIONS[0], documents)
        assert (answer.answer, answer.source, answer.page, answer.passage) == ("", None, None, "")
    monkeypatch.setattr(tiny.model, "no_answer_threshold", 1.0)
    assert tiny.answer(QUESTIONS[0], DOCUMENTS).answer


@pytest.mark.parametrize(
    ("question", "documents", "message"),
    [
        ("", DOCUMENTS, "question is empty"),
        ([QUESTIONS[0], 3], DOCUMENTS, "question must be text"),
        (QUESTIONS[0], {}, "no documents"),
        (QUESTIONS[0], {"a": None}, "'a' must be text"),
        (QUESTIONS[0], [DOCUMENTS[0], MILL], "mixes Documents"),
    ],
)
def test_answer_rejects_invalid_arguments(tiny, question, documents, message):
    with pytest.raises(InputError, match=message):
        tiny.answer(question, documents)
