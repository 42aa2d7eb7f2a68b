"""Starting TensorFlow quickly and without its start-up messages."""

import contextlib
import gc
import os
import sys
import tempfile
from collections.abc import Iterator

from dcn_keras.utils.hardware import has_cpu_feature


def enable_onednn() -> None:
    """Enables oneDNN with AVX2, where TensorFlow does not, unless the user has set its variable."""
    if "tensorflow" not in sys.modules and has_cpu_feature("avx2"):  # It is read at import.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def import_tensorflow() -> None:
    """Imports it with stderr redirected, because C++ logs before any log level applies."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    stderr_descriptor = os.dup(2)
    with tempfile.TemporaryFile() as captured_output:
        os.dup2(captured_output.fileno(), 2)
        gc.disable()  # The imported objects are never freed, so collection would waste time.
        try:
            import tensorflow as tf

            tf.config.list_physical_devices()
            tf.get_logger().setLevel("ERROR")
        finally:
            gc.freeze()
            gc.enable()
            os.dup2(stderr_descriptor, 2)
            os.close(stderr_descriptor)


@contextlib.contextmanager
def run_eagerly(is_enabled: bool) -> Iterator[None]:
    """Runs `tf.function`s without tracing them, within a `with` block."""
    import tensorflow as tf

    was_enabled = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(is_enabled)
    try:
        yield
    finally:
        tf.config.run_functions_eagerly(was_enabled)
