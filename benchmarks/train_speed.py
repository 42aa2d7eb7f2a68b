"""Questions per second and peak memory of `fit`, on the length distribution of a file.

python benchmarks/train_speed.py --data=train-v1.1.json --pool_size=4 --batch_size=64
"""

import json
import time

import keras
import numpy as np
from absl import app, flags
from machine import describe_machine, get_peak_memory_gb

from dcn_keras import QuestionAnswerer
from dcn_keras.data import load_records

DATA = flags.DEFINE_string("data", "tfds:squad/v1.1:train", "Labelled questions.")
CONFIG = flags.DEFINE_string("config", "paper", "The config to train.")
STEPS = flags.DEFINE_integer("steps", 100, "Timed steps, after three warm-up steps.")
OVERRIDES = [
    flags.DEFINE_integer("pool_size", None, "Overrides the config field."),
    flags.DEFINE_integer("batch_size", None, "Overrides the config field."),
    flags.DEFINE_string("embeddings", None, "Overrides the config field."),
    flags.DEFINE_string("precision", None, "Overrides the config field."),
    flags.DEFINE_float("crop_rate", None, "Overrides the config field."),
    flags.DEFINE_integer("gradient_positions", None, "Overrides the config field."),
]
WARMUP_STEPS = 3


def main(_: list[str]) -> None:
    """Prints the measurements as one JSON line."""
    start_time = time.perf_counter()
    records = load_records(DATA.value)
    read_seconds = time.perf_counter() - start_time
    overrides = {flag.name: flag.value for flag in OVERRIDES if flag.present}
    qa = QuestionAnswerer.from_config(CONFIG.value, records, **overrides)

    start_time = time.perf_counter()
    batches = qa.batches(records)
    next(iter(batches.dataset()))
    preprocess_seconds, batch_size = time.perf_counter() - start_time, batches.config.batch_size

    # One epoch of an evenly spaced sample has the file's length distribution, for any seed.
    sample_size = batch_size * (STEPS.value + WARMUP_STEPS)
    sample = records[:: max(len(records) // sample_size, 1)][:sample_size]
    mean_word_count = np.mean([len(record.context.split()) for record in sample])

    step_end_times = []
    timer_callback = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: step_end_times.append(time.perf_counter())
    )
    start_time = time.perf_counter()
    qa.fit(sample, epochs=1, negative_rate=0.0, callbacks=[timer_callback], verbose=0)
    step_seconds = np.diff(step_end_times)[WARMUP_STEPS - 1 :].mean()
    result = {
        "questions_per_second": round(batch_size / step_seconds, 1),
        "file_to_first_batch_seconds": round(read_seconds + preprocess_seconds, 1),
        "first_step_seconds": round(step_end_times[0] - start_time, 1),
        "mean_context_words": round(mean_word_count, 1),
        "precision": qa.model.encoder.dtype_policy.name,
        "peak_memory_gb": get_peak_memory_gb(),
    }
    print(json.dumps({"config": CONFIG.value} | overrides | result | describe_machine()))


if __name__ == "__main__":
    app.run(main)
