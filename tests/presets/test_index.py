"""The directories in `stored` represent users' files, and must never be regenerated."""

import json

import pytest
from support import ROOT, assert_same_answers, assert_same_weights

from dcn_keras import QuestionAnswerer
from dcn_keras.inference.requests import answer_request
from dcn_keras.presets.index import BUNDLED_DIRECTORY, find_preset

STORED = ROOT / "tests/stored"


@pytest.mark.parametrize(("name", "member_count"), [("format-1/run", 1), ("format-2", 2)])
def test_earlier_format_gives_its_stored_answers(name, member_count):
    """The format 2 preset is an ensemble of two copies of the format 1 model."""
    qa = QuestionAnswerer.from_preset(STORED / name)
    expected = json.loads((STORED / "format-1/answers.json").read_text())
    assert [member.model.no_answer_threshold for member in qa.predictor.members] == [
        None
    ] * member_count
    assert_same_answers(qa.answer(STORED / "format-1/data.jsonl"), expected)


@pytest.mark.usefixtures("fixed_efforts")
def test_format_3_cascade_gives_its_stored_answers():
    """At this effort every stage reads every token, and no row exits early."""
    predictor = QuestionAnswerer.from_preset(STORED / "format-3").predictor
    answers = answer_request(predictor, STORED / "format-3/data.jsonl", None, None, effort="high")
    assert {answer.answer == "" for answer in answers} == {False, True}
    assert_same_answers(answers, json.loads((STORED / "format-3/answers.json").read_text()))


def test_format_3_checkpoints_give_their_stored_answers():
    """An ensemble of a BERT and a RoBERTa."""
    directory = STORED / "format-3-checkpoints"
    answers = QuestionAnswerer.from_preset(directory).answer(STORED / "format-3/data.jsonl")
    assert_same_answers(answers, json.loads((directory / "answers.json").read_text()))


@pytest.mark.parametrize("name", ["format-4", "format-5"])
def test_dcn_plus_gives_its_stored_answers(name):
    directory = STORED / name
    answers = QuestionAnswerer.from_preset(directory).answer(STORED / "format-1/data.jsonl")
    assert_same_answers(answers, json.loads((directory / "answers.json").read_text()))


def test_saved_preset_takes_precedence_over_a_bundled_name_but_not_over_the_default(
    tiny, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dcn_mini_en").mkdir()
    assert find_preset("dcn_mini_en") == BUNDLED_DIRECTORY / "dcn_mini_en"
    tiny.save_to_preset("dcn_mini_en")
    assert_same_weights(QuestionAnswerer.from_preset("dcn_mini_en").model, tiny.model)
    assert QuestionAnswerer.from_preset().model.count_params() > 10 * tiny.model.count_params()
