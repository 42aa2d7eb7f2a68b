"""The machine's properties, which benchmarks report with their results."""

import os
import resource
import timeit

import tensorflow as tf


def measure_matmul_gflops() -> float:
    """Returns the best float32 GFLOP/s of several products of 2048-square matrices."""
    matrix = tf.random.normal((2048, 2048))
    seconds = min(timeit.repeat(lambda: (matrix @ matrix)[0, 0].numpy(), number=1, repeat=8))
    return 2 * 2048**3 / seconds / 1e9


def describe_machine() -> dict[str, object]:
    """Returns the device counts, the TensorFlow version and the current matmul rate."""
    return {
        "cores": os.cpu_count(),
        "gpus": len(tf.config.list_physical_devices("GPU")),
        "tensorflow": tf.__version__,
        "float32_matmul_gflops": round(measure_matmul_gflops()),
    }


def get_peak_memory_gb() -> float:
    """Returns this process's peak resident memory, on Linux."""
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2)
