"""The bundled model and DistilBERT in ONNX Runtime, in one process, from text to answer.

python benchmarks/answer_speed.py --data=dev-v1.1.json
"""

import collections
import json
import statistics
import time
from collections.abc import Callable, Iterator

from absl import app, flags
from exported_model import ExportedModel
from machine import describe_machine
from samples import get_display_name, get_pairs, sample_by_word_count

from dcn_keras import QuestionAnswerer
from dcn_keras.data import Record
from dcn_keras.evaluation import score

DATA = flags.DEFINE_multi_string("data", None, "Labelled questions.", required=True)
WORDS = flags.DEFINE_integer("words", 60_000, "Words of context to time from each file.")
PEER = flags.DEFINE_bool("peer", True, "Whether to include DistilBERT. Needs the `peer` extra.")
ROUND_COUNT = 3  # The systems alternate, so that a change in machine load affects them all.
MAX_LATENCY_SAMPLES = 120
WARMUP_WORD_COUNT = 8000

Pairs = list[tuple[str, str]]
System = Callable[[Pairs], list[str]]


def time_call(system: System, pairs: Pairs) -> tuple[list[str], float]:
    """Returns the answers and the elapsed seconds."""
    start_time = time.perf_counter()
    return system(pairs), time.perf_counter() - start_time


def create_python_system(precision: str) -> System:
    """Returns the bundled model, called through `QuestionAnswerer.answer`."""
    qa = QuestionAnswerer.from_preset(precision=precision)
    return lambda pairs: [answer.answer for answer in qa.answer(pairs)]


def create_peer_system(int8: bool, tuning_pairs: Pairs) -> System:
    """Returns the peer, at the batch size that is faster on `tuning_pairs`."""
    from peer import Peer

    peer = Peer(int8)

    def time_batch_size(batch_size: int) -> float:
        peer.batch_size = batch_size
        return time_call(peer.answer, tuning_pairs)[1]

    peer.answer(tuning_pairs[:4])
    peer.batch_size = min((1, 4), key=time_batch_size)
    print(json.dumps({"peer_int8": int8, "batch_size": peer.batch_size}))
    return peer.answer


def measure_systems(
    systems: dict[str, System], records: list[Record], warmup_pairs: Pairs
) -> Iterator[tuple[str, dict[str, float]]]:
    """Yields each system's name with its throughput, its latency for one question and its F1."""
    latency_pairs = get_pairs(records[: max(1, min(MAX_LATENCY_SAMPLES, len(records) // 6))])
    answers, latencies = collections.defaultdict(dict), collections.defaultdict(list)
    total_seconds = collections.Counter()
    for system in systems.values():
        system(warmup_pairs)
    for round_index in range(min(ROUND_COUNT, len(records))):
        batch = records[round_index::ROUND_COUNT]
        for name, system in systems.items():
            texts, seconds = time_call(system, get_pairs(batch))
            total_seconds[name] += seconds
            answers[name].update(zip((record.id for record in batch), texts, strict=True))
            for pair in latency_pairs[round_index::ROUND_COUNT]:
                latencies[name].append(time_call(system, [pair])[1])

    for name in systems:
        metrics = {
            "questions": len(records),
            "questions_per_second": round(len(records) / total_seconds[name], 2),
            "one_question_median_ms": round(1000 * statistics.median(latencies[name]), 1),
            "f1": round(score(records, answers[name])["f1"], 2),
        }
        yield name, metrics


def get_warmup_pairs(source: str) -> Pairs:
    """Returns a sample with another seed than the timed one."""
    return get_pairs(sample_by_word_count(source, min(WARMUP_WORD_COUNT, WORDS.value), seed=1))


def main(_: list[str]) -> None:
    """Prints a JSON line for the machine, and one for each system and data set."""
    print(json.dumps(describe_machine()))
    exported_model = ExportedModel.from_question_answerer(QuestionAnswerer.from_preset())
    systems = {
        "answer(), auto": create_python_system("auto"),
        "answer(), float32": create_python_system("float32"),
        "SavedModel, float32": exported_model.answer,
    }
    if PEER.value:
        tuning_pairs = get_warmup_pairs(DATA.value[0])
        systems["DistilBERT, int8"] = create_peer_system(True, tuning_pairs)
        systems["DistilBERT, float32"] = create_peer_system(False, tuning_pairs)
    for source in DATA.value:
        records = sample_by_word_count(source, WORDS.value)
        for name, metrics in measure_systems(systems, records, get_warmup_pairs(source)):
            labels = {"system": name, "data": get_display_name(source)}
            print(json.dumps(labels | metrics), flush=True)


if __name__ == "__main__":
    app.run(main)
