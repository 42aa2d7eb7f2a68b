from types import SimpleNamespace

import pytest
import tensorflow as tf

from dcn_keras import InputError
from dcn_keras.inference.options import PredictionOptions
from dcn_keras.serving.validation import validate_export


def save_model(directory, compute_score):
    @tf.function(autograph=False)
    def predict(question, context):
        return {"no_answer_score": compute_score(tf.shape(question))}

    specs = [tf.TensorSpec([None], tf.string, name) for name in ("question", "context")]
    tf.saved_model.save(tf.Module(), str(directory), predict.get_concrete_function(*specs))


def create_predictor(score):
    return SimpleNamespace(predict=lambda *_: {"no_answer_score": tf.fill([3], score)})


@pytest.mark.parametrize(
    ("gpus", "accepted_error", "rejected_error"), [([], 5e-5, 3e-3), (["GPU:0"], 3e-3, 0.1)]
)
def test_tolerance_allows_tf32_rounding_only_on_gpu(
    tmp_path, monkeypatch, gpus, accepted_error, rejected_error
):
    save_model(tmp_path, lambda shape: tf.fill(shape, 0.5))
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda _: gpus)
    validate_export(tmp_path, create_predictor(0.5 + accepted_error), PredictionOptions())
    with pytest.raises(InputError, match="no_answer_score must be within"):
        validate_export(tmp_path, create_predictor(0.5 + rejected_error), PredictionOptions())


def test_unservable_op_is_rejected(tmp_path):
    save_model(tmp_path, tf.random.uniform)
    with pytest.raises(InputError, match="cannot run: RandomUniform"):
        validate_export(tmp_path, create_predictor(0.5), PredictionOptions())
