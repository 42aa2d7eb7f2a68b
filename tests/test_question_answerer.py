import json

import pandas as pd
import pytest
from support import assert_same_answers, convert_to_squad, use_as_tfds_squad

from dcn_keras import InputError

QUESTION, CONTEXT = "Who built the mill?", "Ada built the mill in Oslo in 1902."


def test_answer_does_not_depend_on_the_other_rows(tiny, rows):
    pairs = [(row["question"], row["context"]) for row in rows[:12]]
    pairs += [
        (QUESTION, "Finn built the tower in Lima in 1911. " * 500 + CONTEXT),
        ("Who?", "Blue"),
    ]
    assert_same_answers(tiny.answer(pairs), [tiny.answer(*pair) for pair in pairs])


def test_every_input_form_gives_the_same_answers(tiny, rows):
    frame = pd.DataFrame(rows[:3])
    expected = [tiny.answer(row["question"], row["context"]) for row in rows[:3]]
    assert [answer.answer for answer in expected] == [row["answers"]["text"][0] for row in rows[:3]]
    assert_same_answers(tiny.answer(rows[:3]), expected)
    assert_same_answers(tiny.answer(frame), expected)
    assert_same_answers(tiny.answer(frame.question, frame.context), expected)
    assert_same_answers(tiny.answer(list(frame.question), rows[0]["context"]), expected)
    assert_same_answers([tiny.answer(rows[0])], expected[:1])
    assert tiny.answer([], []) == []


def test_mapping_context_searches_its_values(tiny):
    documents = {"a.txt": "Finn built the tower in Lima in 1911.", "b.txt": CONTEXT}
    expected = tiny.answer(QUESTION, list(documents.values()), top_k=3)
    answers = tiny.answer(QUESTION, documents, top_k=3, no_answer_threshold=1)
    assert_same_answers([{key: answer[key] for key in expected[0]} for answer in answers], expected)


@pytest.mark.parametrize("question_count", [1, 3])
def test_squad_dict_gives_a_list_with_every_answer(tiny, rows, question_count):
    data = rows[:question_count]
    assert_same_answers(tiny.answer(convert_to_squad(data)), tiny.answer(data))


def test_tfds_name_gives_an_answer_for_every_row(tiny, rows, tmp_path, monkeypatch):
    path = tmp_path / "squad.json"
    path.write_text(json.dumps(convert_to_squad(rows[:3])))
    use_as_tfds_squad(path, monkeypatch)
    answers = tiny.answer("tfds:squad/v1.1:validation")
    assert sorted(a.answer for a in answers) == sorted(a.answer for a in tiny.answer(rows[:3]))


def test_top_k_gives_distinct_whole_word_spans_in_descending_order(tiny):
    top_3, top_6 = (tiny.answer(QUESTION, CONTEXT, top_k=k) for k in (3, 6))
    assert_same_answers(top_3, top_6[:3])
    assert len({(answer.start, answer.end) for answer in top_6}) == 6
    assert [a.score for a in top_6] == sorted((a.score for a in top_6), reverse=True)
    for answer in top_6:
        assert CONTEXT[answer.start : answer.end] == answer.answer
        assert set(answer.answer.replace(".", " ").split()) <= set(CONTEXT[:-1].split())
    assert [answer.answer for answer in tiny.answer(QUESTION, "Blue", top_k=5)] == ["Blue"]


def test_scores_are_probabilities_across_windows(tiny):
    answers = tiny.answer(QUESTION, f"{CONTEXT} " * 300, top_k=20)
    assert len({(answer.start, answer.end) for answer in answers}) == 20
    assert min(answer.score for answer in answers) >= 0
    assert sum(answer.score for answer in answers) + answers[0].no_answer_score <= 1


def test_model_without_a_stored_threshold_abstains_only_on_request(tiny):
    answer = tiny.answer(QUESTION, CONTEXT)
    assert answer.answer
    assert tiny.answer(QUESTION, CONTEXT, no_answer_threshold=1) == answer
    [empty] = tiny.answer(QUESTION, CONTEXT, top_k=3, no_answer_threshold=0)
    assert (empty.answer, empty.start, empty.end) == ("", 0, 0)
    assert empty.score == empty.no_answer_score == answer.no_answer_score


@pytest.mark.parametrize(("options", "expected"), [({}, False), ({"no_answer_threshold": 1}, True)])
def test_stored_threshold_applies_unless_overridden(tiny, rows, monkeypatch, options, expected):
    monkeypatch.setattr(tiny.model, "no_answer_threshold", 0.0)
    [(_, prediction)] = tiny.predict(rows[:1], **options)
    has_answer = {
        "answer": tiny.answer(QUESTION, CONTEXT, **options).answer != "",
        "mapping": tiny.answer(QUESTION, {"a.txt": CONTEXT}, **options).answer != "",
        "contexts": tiny.answer(QUESTION, ["Oslo", CONTEXT], **options).answer != "",
        "predict": prediction.answer != "",
        "evaluate": tiny.evaluate(rows[:1], **options)["f1"] > 0,
    }
    assert has_answer == dict.fromkeys(has_answer, expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("", CONTEXT), "question is empty"),
        ((QUESTION, " \u200b\n"), "context is empty"),
        ((QUESTION, None), "context is missing"),
        ((QUESTION, []), "empty list"),
        ((QUESTION, "\udc80"), "context is not valid UTF-8"),
        (("why " * 900, CONTEXT), "question is longer than the limit of 128 tokens"),
        ((QUESTION, "a " * 2_000_001), "context is longer than the limit of 4,000,000 bytes"),
        ((["a", "b"], ["c"]), "2 questions but 1 contexts"),
        ((["a", "b"], ["c", ""]), "Question 1: context is empty"),
        ((QUESTION, ["c", ""]), "on document 1: context is empty"),
        ((QUESTION, pd.DataFrame({"text": [CONTEXT]})), "received a DataFrame"),
        ((QUESTION, {CONTEXT}), "received a set"),
        ((QUESTION, 7), "context must be text"),
        ((QUESTION, CONTEXT, 0), "top_k must be"),
        ((QUESTION, CONTEXT, 1, 1.5), "no_answer_threshold must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_answer_rejects_invalid_arguments(tiny, arguments, message):
    with pytest.raises(InputError, match=message):
        tiny.answer(*arguments)


def test_evaluate_scores_a_question_whose_label_is_not_in_its_context(tiny, rows):
    data = [rows[0], rows[1] | {"answers": {"text": ["Atlantis"], "answer_start": [3]}}]
    assert tiny.evaluate(data) == {"exact_match": 50, "f1": 50, "total": 2}


def test_calling_the_answerer_equals_answer(tiny):
    assert tiny(question=QUESTION, context=CONTEXT) == tiny.answer(QUESTION, CONTEXT)


def test_top_k_spans_do_not_overlap_across_windows(tiny):
    answers = tiny.answer(QUESTION, f"{CONTEXT} " * 30, top_k=40)
    bounds = [offset for span in sorted((a.start, a.end) for a in answers) for offset in span]
    assert len(answers) == 40
    assert bounds == sorted(bounds)


def test_max_answer_tokens_bounds_the_answers_of_one_call(joint):
    context = "oslo lima ada mill " * 40 + "abcdef"

    def count_words(**options):
        return max(len(a.answer.split()) for a in joint.answer("who", context, 20, **options))

    assert count_words(max_answer_tokens=1) == 1
    assert count_words(max_answer_tokens=3) <= 3 < count_words()
    assert joint.answer("who", "abcdef", max_answer_tokens=1).answer == "abcdef"
    with pytest.raises(InputError, match="at most 32"):
        joint.answer("who", context, max_answer_tokens=33)


@pytest.mark.parametrize("separator", ["\t", " | "])
def test_answer_does_not_cross_a_table_cell(joint, separator):
    context = "\n".join([separator.join(["oslo mill", "lima tower", "ada school"])] * 3)
    answers = joint.answer("who", context, top_k=30)
    assert len(answers) >= 9
    assert all(a.answer in "oslo mill,lima tower,ada school,|" for a in answers)
