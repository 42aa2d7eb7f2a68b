import json
import resource
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from support import CASES, assert_same_answers

from dcn_keras import QuestionAnswerer
from dcn_keras.serving import export as export_module
from dcn_keras.serving.validation import list_graph_ops
from dcn_keras.training.strategy import make_strategy

SESSION_LOADER = """
import json, sys
sys.modules["dcn_keras"] = None
import tensorflow.compat.v1 as tf, tensorflow_text
with tf.Session(graph=tf.Graph()) as session:
    graph = tf.saved_model.load(session, ["serve"], sys.argv[1])
    signature = graph.signature_def["serving_default"]
    feed = {signature.inputs[name].name: texts for name, texts in json.load(sys.stdin).items()}
    outputs = session.run({name: t.name for name, t in signature.outputs.items()}, feed)
print(json.dumps({name: v.tolist() for name, v in outputs.items()}, default=bytes.decode))
"""


@pytest.fixture(scope="module")
def saved_model(tiny_export):
    return tf.saved_model.load(str(tiny_export))


def call_signature(model, questions, contexts, signature="serving_default"):
    inputs = {
        "question": tf.constant(questions, tf.string),
        "context": tf.constant(contexts, tf.string),
    }
    return {name: v.numpy() for name, v in model.signatures[signature](**inputs).items()}


@pytest.mark.parametrize("model", ["tiny", "bundled"])
def test_session_loader_answers_match_python(request, rows, model):
    qa, path = request.getfixturevalue(model), request.getfixturevalue(f"{model}_export")
    data = [*rows[:5], *CASES, {"question": "Who?", "context": "It rained. " * 300 + "Ada won."}]
    columns = {name: [row[name] for row in data] for name in ("question", "context")}
    command = [sys.executable, "-c", SESSION_LOADER, path]
    outputs = json.loads(subprocess.check_output(command, input=json.dumps(columns).encode()))
    assert outputs.pop("status") == ["ok"] * len(data)
    served = [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]
    assert_same_answers(served, [answer.span_fields() for answer in qa.answer(data)])


def test_invalid_row_gets_status_without_affecting_other_rows(tiny, saved_model, rows):
    question, context = rows[0]["question"], rows[0]["context"]
    batch = [
        ("", context, "question is empty"),
        (question, " \n", "context is empty"),
        (question, context, "ok"),
        (b"\xff?", context, "question is not valid UTF-8"),
        (question, b"caf\xe9", "context is not valid UTF-8"),
        ("why " * 900, context, "question is longer than the limit of 128 tokens"),
        (question, "a" * 4_000_001, "context is longer than the limit of 4,000,000 bytes"),
    ]
    questions, contexts, statuses = zip(*batch, strict=True)
    outputs = call_signature(saved_model, questions, contexts)
    assert tuple(status.decode() for status in outputs["status"]) == statuses
    expected = tiny.answer(question, context)
    assert outputs["answer"].tolist() == [b"", b"", expected.answer.encode(), b"", b"", b"", b""]
    np.testing.assert_allclose(outputs["score"], np.eye(7)[2] * expected.score, atol=1e-5)
    assert np.isfinite(outputs["no_answer_score"]).all()
    assert call_signature(saved_model, [""], [""], "top_k")["answer"].tolist() == [[b""] * 5]
    assert call_signature(saved_model, [], [])["answer"].shape == (0,)


@pytest.mark.parametrize("contexts", [["a"], ["a", "b", "c"]])
def test_unequal_columns_raise_invalid_argument(saved_model, contexts):
    with pytest.raises(tf.errors.InvalidArgumentError, match="same number of rows"):
        call_signature(saved_model, ["a", "b"], contexts)


def test_top_k_signature_matches_python(tiny, saved_model, rows):
    outputs = call_signature(saved_model, [rows[0]["question"]], [rows[0]["context"]], "top_k")
    expected = tiny.answer(rows[0], top_k=5)
    assert outputs["end"].tolist() == [[answer.end for answer in expected]]
    np.testing.assert_allclose(outputs["score"], [[answer.score for answer in expected]], atol=1e-5)


def test_mirrored_16_bit_model_exports_in_float32(tiny, tiny_preset, tmp_path, rows):
    with make_strategy().scope():
        qa = QuestionAnswerer.from_preset(tiny_preset, "mixed_bfloat16")
    model = tf.saved_model.load(str(qa.export(tmp_path, no_answer_threshold=0.0)))
    outputs = call_signature(model, [rows[0]["question"]], [rows[0]["context"]])
    assert outputs["answer"].tolist() == [b""]
    assert outputs["score"][0] == pytest.approx(tiny.answer(rows[0]).no_answer_score, rel=1e-4)


@pytest.mark.parametrize("model", ["tiny", "bundled"])
def test_export_has_only_servable_ops_and_each_weight_once(request, model):
    qa, path = request.getfixturevalue(model), request.getfixturevalue(f"{model}_export")
    ops = list_graph_ops(path)
    assert "MatMul" in ops
    assert not [op for op in ops if any(s in op for s in ("Py", "Xla", "Cudnn", "Random", "Trim"))]
    stored = tf.train.list_variables(str(path / "variables/variables"))
    assert sum(np.prod(shape) for _, shape in stored if shape) == qa.model.count_params()


def test_warmup_requests_parse_and_run(tiny_export, saved_model):
    logs = pytest.importorskip("tensorflow_serving.apis.prediction_log_pb2")
    records = tf.data.TFRecordDataset(str(tiny_export / "assets.extra/tf_serving_warmup_requests"))
    requests = [logs.PredictionLog.FromString(r.numpy()).predict_log.request for r in records]
    assert [r.model_spec.signature_name for r in requests] == ["serving_default", "top_k"]
    for request in requests:
        inputs = (tf.make_ndarray(request.inputs[name]) for name in ("question", "context"))
        assert (
            call_signature(saved_model, *inputs, request.model_spec.signature_name)["status"][0]
            == b"ok"
        )


def test_version_appears_only_after_validation(tiny, tmp_path, monkeypatch):
    def interrupt(model_directory, predictor, options):
        assert (model_directory / "saved_model.pb").exists()
        assert not list(tmp_path.glob("[0-9]*"))
        raise KeyboardInterrupt

    monkeypatch.setattr(export_module, "validate_export", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tiny.export(tmp_path)
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


@pytest.mark.parametrize("size_fraction", [0.01, 0.9])
def test_full_disk_error_names_version_directory(tiny, tiny_export, tmp_path, size_fraction):
    # The smaller limit stops the variables file, and the larger one stops the graph file.
    max_size = int(size_fraction * (tiny_export / "saved_model.pb").stat().st_size)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_size, limits[1]))
    try:
        with pytest.raises(OSError, match=f"File too large: '{tmp_path / '1'}'$"):
            tiny.export(tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in tmp_path.iterdir()] == [".highest_version"]


def test_export_applies_stored_threshold(tiny_preset, tmp_path, rows):
    qa = QuestionAnswerer.from_preset(tiny_preset)
    qa.model.no_answer_threshold = 0.0
    model = tf.saved_model.load(str(qa.export(tmp_path)))
    outputs = call_signature(model, [rows[0]["question"]], [rows[0]["context"]], "top_k")
    assert (outputs["answer"].tolist(), outputs["status"].tolist()) == ([[b""] * 5], [b"ok"])
