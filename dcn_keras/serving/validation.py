"""Validation of a written SavedModel, before it becomes visible to a server."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from dcn_keras.errors import InputError
from dcn_keras.inference.options import PredictionOptions
from dcn_keras.inference.predictor import BasePredictor
from dcn_keras.serving.versions import read_meta_graph

SAMPLE_INPUTS = {
    "question": ["Where does the river end?", "Who wrote it?", ""],
    "context": ["The river rises in the hills and ends at the sea. " * 70, "Ada wrote it.", "No."],
}
_UNSERVABLE_OP_KEYWORDS = "PyFunc", "Xla", "Cudnn", "Random", "Collective", "Nccl"
_FLOAT32_TOLERANCE = 1e-4
# TF32 rounds a GPU's matmul inputs to 10 mantissa bits, and two graphs may use different kernels.
_TF32_TOLERANCE = 2e-2


def validate_export(
    model_directory: Path, predictor: BasePredictor, options: PredictionOptions
) -> None:
    """Raises `InputError` unless the export has only servable ops and agrees with `predictor`."""
    ops = sorted(list_graph_ops(model_directory))
    if unservable := [op for op in ops if any(word in op for word in _UNSERVABLE_OP_KEYWORDS)]:
        raise InputError(f"The model uses ops that TF Serving cannot run: {', '.join(unservable)}.")

    question, context = (tf.constant(SAMPLE_INPUTS[name]) for name in ("question", "context"))
    loaded = tf.saved_model.load(str(model_directory))
    outputs = loaded.signatures["serving_default"](question=question, context=context)
    actual = outputs["no_answer_score"].numpy()
    expected = predictor.predict(question, context, options)["no_answer_score"].numpy()
    tolerance = _TF32_TOLERANCE if _is_tf32_active() else _FLOAT32_TOLERANCE
    if not np.allclose(actual, expected, atol=tolerance):
        raise InputError(
            f"The export's no_answer_score must be within {tolerance} of the model's {expected}; "
            f"received {actual}."
        )


def list_graph_ops(model_directory: Path) -> set[str]:
    """Returns the op names in a SavedModel. A compiled function counts as `XlaMustCompile`."""
    graph = read_meta_graph(model_directory).graph_def
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    is_compiled = any("_XlaMustCompile" in n.attr and n.attr["_XlaMustCompile"].b for n in nodes)
    return {node.op for node in nodes} | ({"XlaMustCompile"} if is_compiled else set())


def _is_tf32_active() -> bool:
    has_gpu = bool(tf.config.list_logical_devices("GPU"))
    return has_gpu and tf.config.experimental.tensor_float_32_execution_enabled()
