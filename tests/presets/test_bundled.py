"""Requirements on the bundled model that do not depend on its architecture or weights."""

import pytest
from support import CASES, PUBLIC_DATA, assert_same_answers, generate_rows, requires_public_data

from dcn_keras import QuestionAnswerer
from dcn_keras.data import load_records
from dcn_keras.presets.index import BUNDLED_DIRECTORY

FACT = "The observatory was founded by Maria Lindqvist in 1893."
QUESTION = "Who founded the observatory?"


def test_preset_size_is_under_limit():
    paths = (BUNDLED_DIRECTORY / "dcn_mini_en").iterdir()
    assert 1e6 < sum(path.stat().st_size for path in paths) <= 35e6


def test_cases_get_their_labels(bundled):
    cases = CASES[:4]
    answers = bundled.answer(cases)
    assert [(a.answer, a.start) for a in answers] == [(c["answer"], c["start"]) for c in cases]


def test_answer_after_nul_is_found(bundled):
    context = "Hello \x00 there. The shop opened in 1977."
    assert bundled.answer("When did the shop open?", context).answer == "1977"


def test_answer_is_found_after_500_other_sentences(bundled):
    filler = " ".join(row["context"].partition(".")[0] + "." for row in generate_rows(500))
    pairs = [(QUESTION, f"{filler} {FACT}"), ("What colour?", "Blue")]
    long, short = bundled.answer(pairs, no_answer_threshold=1)
    assert (long.answer, long.start) == ("Maria Lindqvist", pairs[0][1].index("Maria"))
    assert short.answer == "Blue"
    assert_same_answers([long, short], [bundled.answer(*p, no_answer_threshold=1) for p in pairs])


def test_unrelated_question_gets_a_span_and_a_high_no_answer_score(bundled):
    unrelated = bundled.answer("What do pandas eat?", FACT, no_answer_threshold=1)
    assert unrelated.answer
    assert unrelated.no_answer_score > 0.5 > bundled.answer(QUESTION, FACT).no_answer_score


def test_document_search_ranks_the_relevant_document_first(bundled):
    documents = ["Ada Byrne founded the bakery.", FACT, "It rained all week."]
    answers = bundled.answer(QUESTION, documents, top_k=10)
    assert (answers[0].answer, answers[0].document) == ("Maria Lindqvist", 1)
    assert sum(answer.score for answer in answers) <= 1
    expected_score = bundled.answer(QUESTION, FACT).score
    assert bundled.answer(QUESTION, [FACT]).score == pytest.approx(expected_score, abs=1e-5)


def test_fine_tuning_learns_a_new_labelling_convention():
    data = [row for row in generate_rows(240) if row["question"].startswith("Where")]
    data = [row | {"answers": {"text": ["in " + row["answers"]["text"][0]]}} for row in data]
    qa = QuestionAnswerer.from_preset("dcn_mini_en")
    assert qa.evaluate(data[64:])["exact_match"] < 30
    qa.fit(data[:64], verbose=0)
    assert qa.evaluate(data[64:])["exact_match"] > 70


@requires_public_data
def test_f1_on_a_squad_sample_is_above_85(bundled):
    assert bundled.evaluate(load_records(PUBLIC_DATA / "squad/dev-v1.1.json.gz")[::25])["f1"] > 85


def test_bfloat16_gives_the_same_answers(bundled, rows):
    qa = QuestionAnswerer.from_preset("dcn_mini_en", precision="mixed_bfloat16")
    data = [*(row for row in rows[:18] if not row["question"].startswith("How")), *CASES[:4]]
    for actual, expected in zip(qa.answer(data), bundled.answer(data), strict=True):
        assert dict(actual) == pytest.approx(dict(expected), abs=0.05)
