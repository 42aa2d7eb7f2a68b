"""Loading of the SavedModel that the local server runs."""

from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf
import tensorflow_text  # noqa: F401  Registers the tokenizer's ops.
from google.protobuf import json_format, message

from dcn_keras.errors import InputError
from dcn_keras.serving.versions import list_versions, read_meta_graph


class Servable(NamedTuple):
    """A loaded version, with its `SignatureDef` messages as JSON values."""

    version: int
    model: Any
    signature_defs: dict[str, Any]


def load_servable(base_path: Path) -> Servable:
    """Loads the highest version under `base_path`, and warms up each of its signatures."""
    paths = list_versions(base_path) if base_path.is_dir() else {}
    if not paths:
        raise InputError(f"{base_path} has no numbered version. Create one with `dcn export`.")
    version = max(paths)
    path = paths[version]
    try:
        signature_defs = {
            name: json_format.MessageToDict(definition, preserving_proto_field_name=True)
            for name, definition in read_meta_graph(path).signature_def.items()
        }
        model = tf.saved_model.load(str(path))
        for signature in model.signatures.values():
            signature(question=tf.constant(["Ready?"]), context=tf.constant(["Yes."]))
    except (OSError, LookupError, TypeError, message.Error, tf.errors.OpError) as error:
        raise InputError(f"Cannot load {path}: {str(error).splitlines()[0]}") from error
    return Servable(version, model, signature_defs)
