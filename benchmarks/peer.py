"""DistilBERT fine-tuned on SQuAD, in ONNX Runtime, from text to answer. Needs the `peer` extra.

python benchmarks/peer.py --data=dev-v1.1.json --output=predictions.json
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tokenizers
from absl import app, flags
from huggingface_hub import hf_hub_download
from samples import get_pairs

from dcn_keras.data import load_records
from dcn_keras.utils.atomic_io import get_cache_directory, write_atomically, write_json

MODEL_ID = "distilbert/distilbert-base-cased-distilled-squad"
_MAX_ANSWER_TOKENS = 30


def get_onnx_path(int8: bool) -> Path:
    """Returns the cached ONNX file, creating it on first use."""
    path = get_cache_directory() / f"distilbert-{'int8' if int8 else 'float32'}.onnx"
    if not path.exists():
        with write_atomically(path) as temporary_path:
            (_quantize_model if int8 else _export_model)(temporary_path)
    return path


def _export_model(path: Path) -> None:
    import torch
    import transformers

    model = transformers.AutoModelForQuestionAnswering.from_pretrained(
        MODEL_ID, attn_implementation="eager"
    )
    inputs, outputs = ["input_ids", "attention_mask"], ["start", "end"]
    example = torch.ones(2, 8, dtype=torch.int64), torch.ones(2, 8, dtype=torch.int64).tril(6)
    axes = {name: {0: "batch", 1: "tokens"} for name in inputs + outputs}
    torch.onnx.export(
        model,
        example,
        path,
        input_names=inputs,
        output_names=outputs,
        dynamic_axes=axes,
        dynamo=False,
    )


def _quantize_model(path: Path) -> None:
    from onnxruntime import quantization

    quantization.quantize_dynamic(
        str(get_onnx_path(False)), str(path), weight_type=quantization.QuantType.QInt8
    )


class Peer:
    """Reads windows of 384 tokens that overlap by 128, as the model was trained to."""

    def __init__(self, int8: bool, batch_size: int = 1) -> None:
        self.session = onnxruntime.InferenceSession(get_onnx_path(int8))
        self.tokenizer = tokenizers.Tokenizer.from_file(hf_hub_download(MODEL_ID, "tokenizer.json"))
        self.tokenizer.enable_truncation(384, stride=128, strategy="only_second")
        self.batch_size = batch_size

    def _encode_windows(self, pairs: list[tuple[str, str]]) -> list[tuple[int, Any]]:
        encodings = self.tokenizer.encode_batch(pairs)
        return [(row, w) for row, e in enumerate(encodings) for w in (e, *e.overflowing)]

    def answer(self, pairs: list[tuple[str, str]]) -> list[str]:
        """Returns the best span for each question and context."""
        windows = sorted(self._encode_windows(pairs), key=lambda entry: len(entry[1]))
        best = [(-np.inf, "")] * len(pairs)
        for offset in range(0, len(windows), self.batch_size):
            batch = windows[offset : offset + self.batch_size]
            ids = np.array([w.ids + [0] * (len(batch[-1][1]) - len(w)) for _, w in batch])
            logits = self.session.run(None, {"input_ids": ids, "attention_mask": np.sign(ids)})
            for (row, window), start_logits, end_logits in zip(batch, *logits, strict=True):
                positions = np.flatnonzero(np.array(window.sequence_ids) == 1)
                length = positions - positions[:, None]
                scores = start_logits[positions, None] + end_logits[positions]
                scores[(length < 0) | (length >= _MAX_ANSWER_TOKENS)] = -np.inf
                start, end = positions[list(np.unravel_index(scores.argmax(), scores.shape))]
                text = pairs[row][1][window.offsets[start][0] : window.offsets[end][1]]
                best[row] = max(best[row], (scores.max(), text))
        return [text for _, text in best]


def main(_: list[str]) -> None:
    """Writes the int8 model's predictions."""
    records = load_records(flags.FLAGS.data)
    answers = Peer(int8=True).answer(get_pairs(records))
    write_json(flags.FLAGS.output, {r.id: text for r, text in zip(records, answers, strict=True)})


if __name__ == "__main__":
    flags.DEFINE_string("data", None, "The questions.", required=True)
    flags.DEFINE_string("output", None, "The file for the int8 answers, by id.", required=True)
    app.run(main)
