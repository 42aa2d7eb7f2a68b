import itertools

import numpy as np
import pytest

from dcn_keras import Document, InputError, update_index
from dcn_keras.documents import indexing
from dcn_keras.inference.index_search import _apply_retrieval_prior

FIRST_PAGE = "Rain \0 fell 🌧 all day. " * 20 + "\n\n"
TEXT = FIRST_PAGE + "Ada built the mill in Oslo in 1910."


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    directory = tmp_path_factory.mktemp("collection")
    (directory / "a.txt").write_text(TEXT)
    (directory / "b.txt").write_text("Bram built the tower in Lima in 1920.")
    with pytest.MonkeyPatch.context() as patch:
        page_offsets = 0, len(FIRST_PAGE)
        patch.setattr(
            indexing, "read_document", lambda p: Document(p.read_text(), str(p), page_offsets)
        )
        update_index(directory, directory)
    return directory


def test_answer_has_the_documents_offsets_and_page(tiny, index):
    [answer] = tiny.search("Where is the mill?", index, no_answer_threshold=1)
    expected = tiny.answer("Where is the mill?", TEXT[len(FIRST_PAGE) :], no_answer_threshold=1)
    assert (answer.source, answer.page, answer.context) == (str(index / "a.txt"), 2, TEXT)
    assert answer.start == len(FIRST_PAGE) + expected.start
    assert answer.answer == TEXT[answer.start : answer.end] == expected.answer
    assert answer.passage == TEXT[answer.passage_start :] == TEXT[len(FIRST_PAGE) :]
    assert answer.score == pytest.approx(expected.score, abs=1e-4)


@pytest.mark.parametrize(("passage_count", "source_count"), [(1, 1), (8, 2)])
def test_top_k_ranks_the_answers_of_all_passages(tiny, index, passage_count, source_count):
    answers = tiny.search("Who built it?", index, 30, 1, passage_count=passage_count)
    assert len({answer.source for answer in answers}) == source_count
    assert all(a.context[a.start : a.end] == a.answer for a in answers)
    assert all(a.score >= b.score for a, b in itertools.pairwise(answers))
    assert sum(answer.score for answer in answers) <= 1


@pytest.mark.parametrize(("question", "threshold"), [("Zeppelin?", 1), ("Where is the mill?", 0)])
def test_no_answer_is_empty_and_has_no_source(tiny, index, question, threshold):
    [answer] = tiny.search(question, index, top_k=3, no_answer_threshold=threshold)
    assert (answer.answer, answer.source, answer.passage) == ("", None, "")


def test_retrieval_prior_scales_the_odds_of_an_answer():
    outputs = {"score": np.full((2, 1), 0.4), "no_answer_score": np.full(2, 0.5)}
    outputs = _apply_retrieval_prior(outputs, np.array([9, 9 - 2 * np.log(3)]))
    np.testing.assert_allclose(outputs["no_answer_score"], [0.5, 0.75])
    np.testing.assert_allclose(outputs["score"], [[0.4], [0.2]])


@pytest.mark.parametrize(
    ("question", "passage_count", "message"),
    [(" ", 8, "question"), (["Who?"], 8, "must be text"), ("Who?", 0, "passage_count")],
)
def test_invalid_arguments_raise_input_error(tiny, index, question, passage_count, message):
    with pytest.raises(InputError, match=message):
        tiny.search(question, index, passage_count=passage_count)
