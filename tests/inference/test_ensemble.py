import json
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from small_models import TEST_EFFORTS
from support import (
    CASES,
    ROOT,
    assert_same_answers,
)

from dcn_keras import InputError, QuestionAnswerer
from dcn_keras.cli.main import run
from dcn_keras.inference.options import PredictionOptions
from dcn_keras.text.offsets import encode_texts
from dcn_keras.text.spans import SpanSearch

STORED = ROOT / "tests/stored"


@pytest.fixture(scope="module")
def ensemble(tiny_preset, cascade, tmp_path_factory):
    """Its members differ in architecture, tokenizer and limits."""
    directory = tmp_path_factory.mktemp("cascade")
    cascade.save_to_preset(directory)
    return QuestionAnswerer.from_preset([tiny_preset, directory])


@pytest.mark.usefixtures("fixed_efforts")
def test_span_score_is_the_mean_over_the_members(ensemble, tiny, cascade, rows):
    long = {"question": "Who built the mill?", "context": " ".join(r["context"] for r in rows[:12])}
    data = [*rows[:2], CASES[0], long, {"question": "Which?", "context": "Blue"}]
    data = [encode_texts(row[name] for row in data) for name in ("question", "context")]
    search = SpanSearch(tf.constant(100), tf.constant(0), allow_overlap=True)
    members = [
        qa.predictor.find_spans(*data, search, TEST_EFFORTS["low"]) for qa in (tiny, cascade)
    ]
    outputs = ensemble.predictor.predict(*data, PredictionOptions(3, effort="low"))
    for row, scores in enumerate(outputs["score"].numpy()):
        means = Counter()
        for member in members:
            for start, end, score in zip(
                *(field[row].numpy() for field in member[:3]), strict=True
            ):
                means[start, end] += score / 2
        disjoint = {}
        for (start, end), score in means.most_common():
            if all(end <= other[0] or other[1] <= start for other in disjoint):
                disjoint[start, end] = score
        assert scores == pytest.approx([*disjoint.values(), 0, 0][:3], abs=1e-5)
    no_answer_scores = np.mean([member.no_answer_score for member in members], axis=0)
    np.testing.assert_allclose(outputs["no_answer_score"], no_answer_scores, atol=1e-5)


@pytest.mark.parametrize(("offset", "abstains"), [(-1e-3, True), (1e-3, False)])
def test_default_threshold_is_the_mean_of_the_stored_ones(
    ensemble, rows, monkeypatch, offset, abstains
):
    mean = ensemble.answer(rows[0]).no_answer_score * (1 + offset)
    for member, factor in zip(ensemble.predictor.members, (0.5, 1.5), strict=True):
        monkeypatch.setattr(member.model, "no_answer_threshold", mean * factor)
    assert (ensemble.answer(rows[0]).answer == "") == abstains


def test_export_refuses_a_row_that_any_member_refuses(tiny_preset, joint, rows, tmp_path):
    joint.save_to_preset(tmp_path / "joint")
    ensemble = QuestionAnswerer.from_preset([tiny_preset, tmp_path / "joint"])
    saved_model = tf.saved_model.load(str(ensemble.export(tmp_path / "export")))
    many_pieces = "zqxjkv " * 60  # 60 words for one member, and over 128 pieces for the other.
    questions, context = [rows[0]["question"], many_pieces, ""], rows[0]["context"]
    inputs = {"question": tf.constant(questions), "context": tf.constant([context] * 3)}
    outputs = saved_model.signatures["serving_default"](**inputs)
    expected = ensemble.answer(rows[0])
    assert outputs["answer"].numpy().tolist() == [expected.answer.encode(), b"", b""]
    assert outputs["score"].numpy() == pytest.approx([expected.score, 0, 0], abs=1e-5)
    assert b"128 tokens" in outputs["status"].numpy()[1]


def test_saved_ensemble_equals_repeated_model_flags(tiny, tiny_preset, rows, tmp_path, capsys):
    members = tiny_preset, STORED / "format-1/run"
    QuestionAnswerer.from_preset(members).save_to_preset(tmp_path)
    ask = ["ask", "--json", f"--question={rows[0]['question']}", f"--context={rows[0]['context']}"]
    run([*ask, f"--model={tmp_path}"])
    run([*ask, *(f"--model={member}" for member in members)])
    from_preset, from_flags = map(json.loads, capsys.readouterr().out.splitlines())
    assert_same_answers(from_preset, from_flags)
    assert from_preset[0]["score"] != pytest.approx(tiny.answer(rows[0]).score)

    tiny.save_to_preset(tmp_path)
    assert len(list(tmp_path.glob("*.npz"))) == 1


def test_ensemble_training_raises_input_error(ensemble, rows, data_file, tmp_path):
    with pytest.raises(InputError, match="Load a member alone"):
        ensemble.fit(rows)
    paths = f"--train_data={data_file}", f"--output_dir={tmp_path}"
    with pytest.raises(InputError, match="Load a member alone"):
        run(["train", f"--init_from={STORED / 'format-2'}", *paths])
