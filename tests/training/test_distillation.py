import re
import subprocess
import sys

import numpy as np
import pytest
from support import CHECKPOINTS, read_reference_outputs

from dcn_keras import InputError
from dcn_keras.data import Label, Record, load_records
from dcn_keras.training import distillation
from dcn_keras.training.distillation import compute_teacher_outputs, create_empty_outputs

CONTEXT = " ".join(f"w{index}" for index in range(100, 200))
RECORDS = [
    Record(word, word, CONTEXT, (Label(word, CONTEXT.index(word)),))
    for word in ("w100", "w150", "w199")
]


@pytest.fixture
def excerpts(monkeypatch, tmp_path):
    """Installs a stub teacher that finds the question in the excerpt, and records its inputs."""
    excerpts = []

    def run_teacher(batch):
        excerpts.extend(batch)
        outputs = create_empty_outputs(len(batch))
        for output, (question, text) in zip(outputs, batch, strict=True):
            output["position"][:, 0] = text.find(question), text.find(question) + len(question) - 1
            output["logit"][:, 0], output["log_odds"] = 1, 2
        return outputs

    monkeypatch.setenv("DCN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(distillation, "_load_teacher", lambda _: (run_teacher, 2))
    return excerpts


def test_teacher_reads_whole_words_around_the_answer_and_offsets_refer_to_the_context(excerpts):
    outputs = compute_teacher_outputs(RECORDS, "stub", 50)
    assert (outputs["position"][:, :, 0] + [0, 1]).tolist() == [list(r.span) for r in RECORDS]
    for _, text in excerpts:
        assert 40 <= len(text) <= 50
        assert set(text.split()) <= set(CONTEXT.split())


def test_teacher_reads_the_beginning_of_an_unanswerable_records_context(excerpts):
    compute_teacher_outputs([RECORDS[2]._replace(answers=())], "stub", 12)
    assert excerpts == [("w199", "w100 w101")]


def test_each_excerpt_is_computed_once_for_each_teacher(excerpts):
    first_outputs = compute_teacher_outputs(RECORDS[:2], "stub", 50)
    np.testing.assert_array_equal(compute_teacher_outputs(RECORDS, "stub", 50)[:2], first_outputs)
    assert len(excerpts) == 3
    compute_teacher_outputs(RECORDS, "other", 50)
    assert len(excerpts) == 6


def test_changed_local_teacher_invalidates_the_cache(excerpts, tmp_path):
    (tmp_path / "teacher").mkdir()
    for weights, expected_count in ((b"1", 3), (b"1", 3), (b"2", 6)):
        (tmp_path / "teacher/model.safetensors").write_bytes(weights)
        compute_teacher_outputs(RECORDS, str(tmp_path / "teacher"), 50)
        assert len(excerpts) == expected_count


@pytest.mark.parametrize("included_ids", [[], ["w150"]])
def test_excluded_records_get_no_candidates(excerpts, included_ids):
    outputs = compute_teacher_outputs(RECORDS, "stub", 50, lambda r: r.id in included_ids)
    assert [question for question, _ in excerpts] == included_ids
    has_candidates = np.isfinite(outputs["logit"]).any(axis=(1, 2))
    assert has_candidates.tolist() == [record.id in included_ids for record in RECORDS]


def test_candidates_are_context_tokens_in_descending_order_with_code_point_offsets():
    is_context = np.array([[0, 0, 0, 1, 1, 0]], bool)
    offsets = np.array([[(0, 0), (0, 3), (0, 0), (0, 3), (4, 7), (0, 0)]])
    logits = np.float32([[[1, 9, 9, 3, 2, 9], [0, 9, 9, 1, 4, 9]]])
    [output] = distillation._select_candidates(logits, is_context, offsets)
    assert output["position"][:, :2].tolist() == [[0, 4], [6, 2]]
    assert output["logit"][:, :3].tolist() == [[3, 2, -np.inf], [4, 1, -np.inf]]
    assert output["log_odds"] == pytest.approx((np.logaddexp(3, 2) - 1 + np.logaddexp(1, 4)) / 2)


def test_teacher_of_a_known_family_gives_transformers_logits_without_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr("dcn_keras.models.precision.has_cpu_bfloat16", lambda: False)
    reference = read_reference_outputs("roberta")[-1]
    context = reference["context"]
    records = [Record("", reference["question"], text, ()) for text in (context, "Ab " * 400)]
    output, _ = compute_teacher_outputs(records, str(CHECKPOINTS / "roberta"), 2000)
    expected = -np.sort(-np.array(reference["logits"])[:, 1:])[:, :8]
    np.testing.assert_allclose(output["logit"][:, :8], expected, atol=1e-4)
    words = list(re.finditer(r"\w+|\S", context))
    assert set(output["position"][0, :8]) <= {word.start() for word in words}
    assert set(output["position"][1, :8]) <= {word.end() - 1 for word in words}


def test_other_architecture_without_the_extra_raises_input_error(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    (tmp_path / "config.json").write_text('{"model_type": "electra"}')
    with pytest.raises(InputError, match=r"found electra.*needs torch.*\[teacher\] extra"):
        compute_teacher_outputs(RECORDS, str(tmp_path), 50)


def test_teacher_falls_back_to_torch_without_tensorflow():
    program = """
import sys
sys.modules.update(tensorflow=None, torch=None)
from dcn_keras.data import Record
from dcn_keras.training.distillation import compute_teacher_outputs
compute_teacher_outputs([Record("", "Who?", "Ada.", ())], "uncached", 50)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "TensorFlow is not installed. This `teacher` needs torch" in result.stderr


def test_preset_as_teacher_proposes_its_own_answers(tiny, tiny_preset, rows):
    records = load_records(rows[:6], labelled=True)
    outputs = compute_teacher_outputs(records, str(tiny_preset), 2000)
    expected = [[answer.start, answer.end - 1] for answer in tiny.answer(rows[:6])]
    assert outputs["position"][:, :, 0].tolist() == expected


def test_only_a_cascade_runs_the_teacher_on_unanswerable_questions(excerpts, joint, cascade):
    data = [
        {"question": word, "context": "ada oslo", "answer": word[3:]} for word in ("in ada", "in ")
    ]
    for qa, expected in ((joint, ["in ada"]), (cascade, ["in ada", "in "])):
        qa.batches(data, teacher="stub")
        assert [question for question, _ in excerpts] == expected
