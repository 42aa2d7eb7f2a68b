"""A checkpoint's own tokenizer and the usual SQuAD decoding, around torch or ONNX Runtime.

Needs the `peer` extra. As a script, it fills the cache that `checkpoint_accuracy.py` reads:

python benchmarks/checkpoint_reference.py --checkpoint=OWNER/NAME --data=dev-v1.1.json
"""

import hashlib
import itertools
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers
from absl import app, flags
from samples import get_pairs, sample_records

from dcn_keras.data import Record, load_records
from dcn_keras.utils.atomic_io import get_cache_directory, write_atomically, write_json

CHECKPOINT = flags.DEFINE_string("checkpoint", None, "OWNER/NAME.", required=True)
QUESTIONS = flags.DEFINE_integer("questions", 2000, "The size of the seeded sample.")

# The defaults of Transformers' question-answering example.
_MAX_TOKENS, _OVERLAP_TOKENS, _MAX_ANSWER_TOKENS = 384, 128, 30
_INPUT_NAMES = "input_ids", "attention_mask"

Pairs = Sequence[tuple[str, str]]
Backend = Callable[[dict[str, np.ndarray]], Sequence[np.ndarray]]


def _load_torch_model(name: str, **options: str) -> Any:
    return transformers.AutoModelForQuestionAnswering.from_pretrained(name, **options).eval()


def create_torch_backend(name: str) -> Backend:
    """Returns a function from inputs to start and end logits, in float32."""
    model = _load_torch_model(name)

    @torch.inference_mode()
    def run_model(inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        outputs = model(**{key: torch.from_numpy(value) for key, value in inputs.items()})
        return [outputs.start_logits.numpy(), outputs.end_logits.numpy()]

    return run_model


def create_onnx_backend(name: str) -> Backend:
    """Returns the same function in ONNX Runtime, with its default graph optimizations."""
    path = get_cache_directory() / f"{name.replace('/', '--')}.onnx"
    if not path.exists():
        example = torch.full((2, 8), 5), torch.ones(2, 8, dtype=torch.int64).tril(6)
        with write_atomically(path) as temporary_path:
            torch.onnx.export(
                _load_torch_model(name, attn_implementation="eager"),
                example,
                temporary_path,
                input_names=list(_INPUT_NAMES),
                dynamic_axes={key: {0: "batch", 1: "tokens"} for key in _INPUT_NAMES},
                dynamo=False,
            )
    session = onnxruntime.InferenceSession(path)
    return lambda inputs: session.run(None, inputs)


class Reference:
    """Answers with a DistilBERT or RoBERTa checkpoint, which take no token type ids."""

    def __init__(self, name: str, backend: Backend, batch_size: int = 1) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name).backend_tokenizer
        self.tokenizer.enable_truncation(
            _MAX_TOKENS, stride=_OVERLAP_TOKENS, strategy="only_second"
        )
        self.backend = backend
        self.batch_size = batch_size

    def predict(self, pairs: Pairs) -> list[dict[str, Any]]:
        """Returns each pair's best span, its null score and the logits of its first window.

        The logits are those of the first token and of the context's tokens.
        """
        encodings = self.tokenizer.encode_batch(pairs)
        windows = [(row, w) for row, e in enumerate(encodings) for w in (e, *e.overflowing)]
        windows.sort(key=lambda entry: len(entry[1]))
        results: list[dict[str, Any]] = [{"score": -np.inf, "null_score": np.inf} for _ in pairs]
        for batch in itertools.batched(windows, self.batch_size, strict=False):
            ids, mask = np.zeros((2, len(batch), len(batch[-1][1])), np.int64)
            for index, (_, window) in enumerate(batch):
                ids[index, : len(window)], mask[index, : len(window)] = window.ids, 1
            outputs = self.backend(dict(zip(_INPUT_NAMES, (ids, mask), strict=True)))
            for (row, window), logits in zip(batch, np.stack(outputs, 1), strict=True):
                _update_result(results[row], window, logits, pairs[row][1])
        return results

    def answer(self, pairs: Pairs) -> list[str]:
        """Returns each pair's best span."""
        return [result["answer"] for result in self.predict(pairs)]


def _update_result(result: dict[str, Any], window: Any, logits: np.ndarray, context: str) -> None:
    indices = [index for index, side in enumerate(window.sequence_ids) if side == 1]
    if "logits" not in result or window.overflowing:
        result["logits"] = logits[:, [0, *indices]]
    is_valid = np.triu(np.tri(len(indices), k=_MAX_ANSWER_TOKENS - 1, dtype=bool))
    scores = np.where(is_valid, np.add.outer(*logits[:, indices]), -np.inf)
    first, last = divmod(int(scores.argmax()), len(indices))
    result["null_score"] = min(result["null_score"], float(logits[:, 0].sum()))
    if scores[first, last] > result["score"]:
        start, end = window.offsets[indices[first]][0], window.offsets[indices[last]][1]
        result.update(score=float(scores[first, last]), answer=context[start:end])


def get_cached_predictions(name: str, records: Sequence[Record]) -> list[dict[str, Any]]:
    """Returns the result of `Reference.predict` with torch, computing it on first use."""
    pairs = get_pairs(records)
    digest = hashlib.sha256(json.dumps([name, pairs]).encode()).hexdigest()[:16]
    path = get_cache_directory() / f"transformers-{digest}.json"
    if not path.exists():
        results = Reference(name, create_torch_backend(name)).predict(pairs)
        write_json(path, [result | {"logits": result["logits"].tolist()} for result in results])
    return json.loads(path.read_bytes())


def main(_: list[str]) -> None:
    """Fills the cache."""
    records = sample_records(load_records(flags.FLAGS.data), QUESTIONS.value)
    get_cached_predictions(CHECKPOINT.value, records)


if __name__ == "__main__":
    flags.DEFINE_string("data", None, "Labelled questions.", required=True)
    app.run(main)
