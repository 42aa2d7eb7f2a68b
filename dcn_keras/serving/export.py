"""Export of a SavedModel for stock TF Serving, from raw text to answers."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import tensorflow as tf

from dcn_keras.inference.ensemble import create_ensemble
from dcn_keras.inference.options import PredictionOptions
from dcn_keras.inference.predictor import BasePredictor, SpanPredictor
from dcn_keras.presets import storage
from dcn_keras.serving.validation import SAMPLE_INPUTS, validate_export
from dcn_keras.serving.versions import reserve_version
from dcn_keras.serving.warmup import write_warmup_requests
from dcn_keras.utils.atomic_io import DISK_FULL_ERRNOS, lock_directory, write_atomically

Tensors = dict[str, tf.Tensor]
_OUTPUT_NAMES = "answer", "start", "end", "score", "no_answer_score", "status"


def export_saved_model(
    predictor: BasePredictor, base_path: Path, options: PredictionOptions
) -> Path:
    """Writes the next version under `base_path`, and returns its path.

    The version's directory appears only after the SavedModel has passed `validate_export`.
    """
    predictor = create_ensemble([_convert_for_serving(member) for member in predictor.members])

    # With the Keras model itself in the module, TF Serving cannot find the variables.
    module = tf.Module()
    module.weights = [weight.value for m in predictor.members for weight in m.model.weights]
    module.tables = [table for m in predictor.members for table in m.tokenizer.resources]
    signatures = _create_signatures(predictor, options)

    with lock_directory(base_path, wait=True):
        path = base_path / str(reserve_version(base_path))
        with write_atomically(path) as temporary_path:
            _write_model(module, signatures, temporary_path)
            validate_export(temporary_path, predictor, options)
    return path


def _convert_for_serving(predictor: SpanPredictor) -> SpanPredictor:
    """Returns `predictor` in float32 and without replicas, because a server may have neither."""
    is_mirrored = isinstance(predictor.model.weights[0].value, tf.distribute.DistributedValues)
    if is_mirrored or predictor.model.encoder.compute_dtype != "float32":
        return storage.clone_predictor(predictor, "float32")
    return predictor


def _create_signatures(predictor: BasePredictor, options: PredictionOptions) -> dict[str, Any]:
    # Documents can be ranked by the other outputs, unless the model compares raw logits.
    has_relevance = any(member.model.uses_raw_logits for member in predictor.members)
    names = *_OUTPUT_NAMES, *["relevance"] * has_relevance

    def predict_top_k(question: tf.Tensor, context: tf.Tensor, k: int = options.top_k) -> Tensors:
        outputs = predictor.predict(question, context, dataclasses.replace(options, top_k=k))
        return {
            name: tf.ensure_shape(outputs[name], [None, k][: outputs[name].shape.rank])
            for name in names
        }

    def predict_best(question: tf.Tensor, context: tf.Tensor) -> Tensors:
        outputs = predict_top_k(question, context, 1)
        outputs.pop("relevance", None)
        return {name: v[:, 0] if v.shape.rank == 2 else v for name, v in outputs.items()}

    specs = [tf.TensorSpec([None], tf.string, name) for name in ("question", "context")]
    return {
        name: tf.function(function, autograph=False).get_concrete_function(*specs)
        for name, function in (("serving_default", predict_best), ("top_k", predict_top_k))
    }


def _write_model(module: tf.Module, signatures: dict[str, Any], directory: Path) -> None:
    """Writes the SavedModel and its warm-up requests. A full disk raises `OSError`."""
    save_options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    try:
        tf.saved_model.save(module, str(directory), signatures, save_options)
        write_warmup_requests(directory, signatures, SAMPLE_INPUTS)
    except tf.errors.OpError as error:
        # TensorFlow keeps the errno only as its `strerror` in the message.
        for error_number in DISK_FULL_ERRNOS:
            if os.strerror(error_number) in error.message:
                raise OSError(error_number, os.strerror(error_number)) from error
        raise
