"""Splits of TensorFlow Datasets."""

import contextlib
import sys
from typing import Any

from dcn_keras.errors import InputError

_PREFIX = "tfds:"


def is_tfds_source(source: Any) -> bool:
    """Returns whether `source` is a string that names a TFDS split."""
    return isinstance(source, str) and source.startswith(_PREFIX)


def load_split(source: str) -> Any:
    """Returns the `tf.data.Dataset` for `tfds:NAME:SPLIT` or `tfds:NAME:VERSION:SPLIT`."""
    name, _, split = source.removeprefix(_PREFIX).partition(":")
    version, _, remainder = split.partition(":")
    if version.replace("*", "0").replace(".", "").isdigit():
        name, split = f"{name}:{version}", remainder
    if not name or not split:
        raise InputError(
            f"Expected tfds:NAME:SPLIT, such as tfds:squad/v1.1:train; received {source!r}."
        )

    import tensorflow_datasets as tfds

    try:
        with contextlib.redirect_stdout(sys.stderr):  # TFDS prints its progress.
            return tfds.load(name, split=split)
    except (ValueError, OSError, tfds.download.DownloadError) as error:
        raise InputError(f"Cannot load {source}: {str(error).strip().splitlines()[0]}") from error
