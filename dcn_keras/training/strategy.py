"""Selects and reports the devices and workers that train."""

import functools
import json
import os
import shutil
from pathlib import Path

import keras
import tensorflow as tf
from absl import logging

from dcn_keras.errors import InputError


@functools.cache
def make_strategy() -> tf.distribute.Strategy:
    """Returns a strategy over the workers in `TF_CONFIG`, else all visible GPUs, else the CPU.

    The result is cached: a second strategy would reuse collective keys for other shapes.
    """
    try:
        if json.loads(os.environ.get("TF_CONFIG") or "{}").get("cluster"):
            return tf.distribute.MultiWorkerMirroredStrategy()
    except (ValueError, AttributeError, KeyError) as error:
        raise InputError(f"TF_CONFIG is not valid: {error}") from error
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return tf.distribute.MirroredStrategy([device.name for device in devices])


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Returns whether this worker writes the run's files."""
    return bool(strategy.extended.should_checkpoint)


def has_multiple_workers(strategy: tf.distribute.Strategy) -> bool:
    """Returns whether `strategy` spans a cluster."""
    return isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)


def wait_for_workers(strategy: tf.distribute.Strategy) -> None:
    """Blocks until every worker has called this function."""
    if has_multiple_workers(strategy):
        strategy.reduce("SUM", strategy.run(lambda: tf.constant(1.0)), axis=None).numpy()


def log_devices(model: keras.Model) -> None:
    """Logs the devices of the model's weights, and warns of a GPU that TensorFlow cannot use."""
    strategy = model.distribute_strategy
    replicas = strategy.experimental_local_results(model.weights[0].value)
    logging.info(
        "Training on %s in %s; replica count %d.",
        ", ".join(replica.device.rpartition("device:")[2] for replica in replicas),
        model.encoder.dtype_policy.name,
        strategy.num_replicas_in_sync,
    )
    is_disabled = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if not is_disabled and not tf.config.list_physical_devices("GPU") and _has_nvidia_gpu():
        logging.warning(
            "An NVIDIA GPU is present, but TensorFlow cannot use it, so training runs on the CPU. "
            "Install this package with its [cuda] extra, and check the driver with nvidia-smi."
        )


def _has_nvidia_gpu() -> bool:
    # WSL has the driver's tools, but no device files.
    return any(Path("/dev").glob("nvidia[0-9]*")) or shutil.which("nvidia-smi") is not None
