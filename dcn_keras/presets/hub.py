"""Locates a Hugging Face checkpoint, and downloads its data files. It needs no TensorFlow."""

import json
from pathlib import Path
from typing import Any

from dcn_keras.utils.atomic_io import StrPath
from dcn_keras.utils.downloads import guard_download

HUB_PREFIX = "hf://"
CONFIG_NAME = "config.json"
_DATA_FILES = [
    *(CONFIG_NAME, "model.safetensors", "model.safetensors.index.json", "model-*.safetensors"),
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.txt", "vocab.json", "merges.txt"),
]


def is_hub_name(source: StrPath) -> bool:
    """Returns whether `source` is `hf://OWNER/NAME`."""
    return isinstance(source, str) and source.startswith(HUB_PREFIX)


def read_config(source: StrPath) -> dict[str, Any] | None:
    """Returns the Transformers config of a directory or a hub name, or None if it has none."""
    directory = download_files(source, only_config=True)
    try:
        config = json.loads((directory / CONFIG_NAME).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return config if isinstance(config, dict) and "model_type" in config else None


def download_files(source: StrPath, only_config: bool = False) -> Path:
    """Returns the directory of `source`. For `hf://OWNER/NAME[@REVISION]` it is in the cache."""
    if not is_hub_name(source):
        return Path(source)
    from huggingface_hub import hf_hub_download, snapshot_download

    name, _, revision = str(source).removeprefix(HUB_PREFIX).partition("@")
    with guard_download(str(source)):
        if only_config:
            return Path(hf_hub_download(name, CONFIG_NAME, revision=revision or None)).parent
        return Path(snapshot_download(name, revision=revision or None, allow_patterns=_DATA_FILES))
