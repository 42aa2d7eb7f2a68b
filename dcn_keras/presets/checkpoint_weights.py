"""Reads a Hugging Face checkpoint's safetensors under the names of this package's layers.

keras-hub's converters cannot do this: its BERT requires a pooler, which a question-answering
checkpoint lacks, and its RoBERTa omits the token type embedding.
"""

import json
import re
from pathlib import Path

import ml_dtypes  # noqa: F401  Registers bfloat16 with NumPy.
import numpy as np
import safetensors

from dcn_keras.errors import InputError, UnsupportedCheckpointError

# Each sublayer of a block, and its sources in BERT or RoBERTa and in DistilBERT.
_BLOCK_SOURCES = {
    "query_key_value": (
        [f"attention.self.{name}" for name in ("query", "key", "value")],
        [f"attention.{name}_lin" for name in "qkv"],
    ),
    "merge_heads": (["attention.output.dense"], ["attention.out_lin"]),
    "attention_norm": (["attention.output.LayerNorm"], ["sa_layer_norm"]),
    "expand": (["intermediate.dense"], ["ffn.lin1"]),
    "contract": (["output.dense"], ["ffn.lin2"]),
    "output_norm": (["output.LayerNorm"], ["output_layer_norm"]),
}
_SUFFIXES = {"kernel": "weight", "gamma": "weight", "beta": "bias", "bias": "bias"}
_SPAN_HEAD = "qa_outputs"


class CheckpointWeights:
    """The tensors in `directory`.

    Args:
        directory: Has `model.safetensors`, or shards with their index.
        family: `"bert"`, `"distilbert"` or `"roberta"`.
        padding_id: The row of the word embeddings that is exchanged with row 0.
        first_position: The row of the position embeddings that the first token has.
    """

    def __init__(self, directory: Path, family: str, padding_id: int, first_position: int) -> None:
        self.family = family
        self.padding_id = padding_id
        self.first_position = first_position
        self._tensors = {}
        for path in find_weight_files(directory):
            file = safetensors.safe_open(path, "np")
            for key in file.keys():  # noqa: SIM118  It is not a mapping.
                name = key.removeprefix(f"{family}.")
                name = re.sub(r"\b(?:gamma|beta)$", lambda match: _SUFFIXES[match[0]], name)
                self._tensors[name] = file, key

    @property
    def has_span_head(self) -> bool:
        """Whether the checkpoint has the weights of a question-answering head."""
        return f"{_SPAN_HEAD}.weight" in self._tensors

    def read_span_head(self) -> list[np.ndarray]:
        """Returns the head's kernel (width, 2) and bias."""
        return [self._read_tensor(f"{_SPAN_HEAD}.{suffix}").T for suffix in ("weight", "bias")]

    def read_weight(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        """Returns the weight that has the path `name` within a `Transformer`."""
        match name.split("/"):
            case ["words"]:
                words = self._read_tensor("embeddings.word_embeddings.weight")
                words[[0, self.padding_id]] = words[[self.padding_id, 0]]
                return words
            case ["positions"]:
                positions = self._read_tensor("embeddings.position_embeddings.weight")
                return positions[self.first_position :]
            case ["segments"] if self.family == "distilbert":
                return np.zeros(shape, np.float32)
            case ["segments"]:
                types = self._read_tensor("embeddings.token_type_embeddings.weight")
                return types[[0, int(self.family == "bert" and len(types) > 1)]]
            case ["norm", variable]:
                return self._read_tensor(f"embeddings.LayerNorm.{_SUFFIXES[variable]}")
        block, sublayer, variable = name.split("/")
        is_distilbert = self.family == "distilbert"
        prefix = block.replace(
            "block_", "transformer.layer." if is_distilbert else "encoder.layer."
        )
        sources = _BLOCK_SOURCES[sublayer][is_distilbert]
        parts = [self._read_tensor(f"{prefix}.{s}.{_SUFFIXES[variable]}") for s in sources]
        return np.concatenate(parts).T

    def _read_tensor(self, name: str) -> np.ndarray:
        if name not in self._tensors:
            raise InputError(f"it has no weight {name}.")
        file, key = self._tensors[name]
        if (dtype := file.get_slice(key).get_dtype()) not in ("F64", "F32", "F16", "BF16"):
            raise UnsupportedCheckpointError(
                f"quantized weights are not supported; {name} has the type {dtype}."
            )
        return file.get_tensor(key).astype(np.float32)


def find_weight_files(directory: Path) -> list[Path]:
    """Returns the paths of the checkpoint's safetensors files."""
    if (path := directory / "model.safetensors").is_file():
        return [path]
    if (index := directory / "model.safetensors.index.json").is_file():
        names = set(json.loads(index.read_bytes())["weight_map"].values())
        return [directory / Path(name).name for name in sorted(names)]
    raise UnsupportedCheckpointError(
        "it has no model.safetensors. A pytorch_model.bin can run code, so it is not read: "
        "convert it with Transformers' `save_pretrained`."
    )
