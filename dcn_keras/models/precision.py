"""Selects a 16-bit dtype policy on hardware where it is faster than float32."""

import os

from dcn_keras.config import POLICIES
from dcn_keras.errors import InputError
from dcn_keras.utils.hardware import has_cpu_bfloat16


def resolve_policy(precision: str) -> str:
    """Returns the Keras dtype policy for `precision`, which may be `"auto"`."""
    if precision in POLICIES:
        return precision
    if precision != "auto":
        raise InputError(
            f"precision must be auto or one of {', '.join(POLICIES)}; received {precision!r}."
        )
    import tensorflow as tf  # The models also import on Keras's other backends.

    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        major = min(d.get("compute_capability", (0, 0))[0] for d in details)
        return "mixed_bfloat16" if major >= 8 else "mixed_float16" if major == 7 else "float32"
    # Without oneDNN, TensorFlow emulates bfloat16.
    has_onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
    return "mixed_bfloat16" if has_onednn and has_cpu_bfloat16() else "float32"
