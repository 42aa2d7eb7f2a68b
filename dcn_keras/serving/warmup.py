"""TF Serving's warm-up file: a TFRecord of `PredictionLog` messages.

The messages are encoded here because the package that defines them pins TensorFlow's version.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import tensorflow as tf


def write_warmup_requests(
    model_directory: Path, signature_names: Iterable[str], inputs: Mapping[str, Sequence[str]]
) -> None:
    """Writes one warm-up request with `inputs` for each signature of a SavedModel."""
    tensors = b""
    for name, texts in inputs.items():
        tensor = tf.make_tensor_proto(texts).SerializeToString()
        tensors += _encode_field(2, _encode_field(1, name.encode()) + _encode_field(2, tensor))
    path = model_directory / "assets.extra" / "tf_serving_warmup_requests"
    path.parent.mkdir()
    with tf.io.TFRecordWriter(str(path)) as file:
        for signature_name in signature_names:
            model_spec = _encode_field(1, b"dcn") + _encode_field(3, signature_name.encode())
            request = _encode_field(1, model_spec) + tensors
            # PredictionLog.predict_log.request
            file.write(_encode_field(6, _encode_field(1, request)))


def _encode_field(number: int, payload: bytes) -> bytes:
    """Encodes a length-delimited protocol buffer field."""
    header, size = [number << 3 | 2], len(payload)
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes([*header, size]) + payload
