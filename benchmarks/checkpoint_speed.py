"""A Hugging Face checkpoint as a SavedModel and in ONNX Runtime, in float32, from text to answer.

python benchmarks/checkpoint_speed.py --checkpoint=OWNER/NAME --data=dev-v1.1.json --words=20000
"""

import json
import os

from absl import app
from answer_speed import DATA, WORDS, get_warmup_pairs, measure_systems, time_call
from checkpoint_reference import CHECKPOINT, Reference, create_onnx_backend
from exported_model import ExportedModel
from machine import describe_machine
from samples import sample_by_word_count

from dcn_keras import QuestionAnswerer

_WARMUP_QUESTION_COUNT = 16


def main(_: list[str]) -> None:
    """Prints a JSON line for the machine, and one for each system."""
    name, [source] = CHECKPOINT.value, DATA.value
    warmup_pairs = get_warmup_pairs(source)[:_WARMUP_QUESTION_COUNT]
    backend = create_onnx_backend(name)
    exported = ExportedModel.from_question_answerer(QuestionAnswerer.from_preset(f"hf://{name}"))
    peers = [Reference(name, backend, batch_size) for batch_size in (1, 4)]
    peers[0].answer(warmup_pairs[:2])
    peer = min(peers, key=lambda candidate: time_call(candidate.answer, warmup_pairs)[1])
    settings = {"onednn": os.environ.get("TF_ENABLE_ONEDNN_OPTS"), "peer_batch": peer.batch_size}
    print(json.dumps(describe_machine() | settings))

    systems = {"SavedModel": exported.answer, "ONNX Runtime": peer.answer}
    records = sample_by_word_count(source, WORDS.value)
    for system, metrics in measure_systems(systems, records, warmup_pairs):
        print(json.dumps({"checkpoint": name, "system": system} | metrics))


if __name__ == "__main__":
    app.run(main)
