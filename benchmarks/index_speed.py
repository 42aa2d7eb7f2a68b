"""Accuracy, time and memory of questions over an index, and over one that is ten times as large.

python benchmarks/index_speed.py --data=dev-v1.1.json --distractors=train-v1.1.json

Each article is a file, whose name does not reveal its title. The large collection repeats the
files, so every term matches ten times as many passages, and its F1 is not reported.
"""

import collections
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from absl import app, flags
from machine import describe_machine, get_peak_memory_gb
from samples import sample_records

from dcn_keras import QuestionAnswerer, update_index
from dcn_keras.data import Record, load_records
from dcn_keras.documents.index_format import FILE_NAME, open_index
from dcn_keras.documents.retrieval import DEFAULT_PASSAGE_COUNT, retrieve_passages
from dcn_keras.evaluation import score

DATA = flags.DEFINE_string("data", None, "Labelled questions and their contexts.", required=True)
DISTRACTORS = flags.DEFINE_multi_string("distractors", [], "More contexts for the collection.")
QUESTIONS = flags.DEFINE_integer("questions", 300, "The size of the sample; 0 for all.")
COPIES = flags.DEFINE_integer("copies", 10, "The large collection's multiple; 1 omits it.")
PASSAGE_COUNT = flags.DEFINE_integer("passage_count", DEFAULT_PASSAGE_COUNT, "Passages to read.")
MODEL = flags.DEFINE_string("model", None, "A preset. By default, the bundled one.")
WARMUP_QUESTION_COUNT = 5


def time_call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[Any, float]:
    """Returns the result and the elapsed seconds."""
    start_time = time.perf_counter()
    return function(*args, **kwargs), time.perf_counter() - start_time


def load_articles(sources: Sequence[str]) -> list[str]:
    """Returns the text of each article, with a blank line after each paragraph."""
    articles: dict[str, dict[str, None]] = collections.defaultdict(dict)
    for source in sources:
        for record in load_records(source):
            articles[record.article][record.context] = None
    return ["\n\n".join(paragraphs) for paragraphs in articles.values()]


def build_index(articles: Sequence[str], directory: Path) -> dict[str, float]:
    """Indexes `articles` in `directory`, and returns the costs of that and of two updates."""
    (documents := directory / "documents").mkdir(parents=True)
    for number, text in enumerate(articles):
        (documents / f"article{number}.txt").write_text(text, encoding="utf-8")
    summary, build_seconds = time_call(update_index, documents, directory)
    _, unchanged_seconds = time_call(update_index, documents, directory)
    (documents / "article0.txt").touch()
    _, changed_seconds = time_call(update_index, documents, directory)
    return {
        "passages": summary.passages,
        "index_mb": round((directory / FILE_NAME).stat().st_size / 1e6),
        "build_seconds": round(build_seconds, 1),
        "update_no_file_seconds": round(unchanged_seconds, 2),
        "update_one_file_seconds": round(changed_seconds, 2),
    }


def measure_questions(
    qa: QuestionAnswerer, records: Sequence[Record], directory: Path, with_accuracy: bool
) -> dict[str, float]:
    """Times each question over the index, and over its own paragraph."""
    count, seconds = PASSAGE_COUNT.value, collections.defaultdict(list)
    answers, best_spans, retrieved_count = {}, {}, 0
    for record in records[:WARMUP_QUESTION_COUNT]:
        qa.search(record.question, directory, passage_count=count)
    for record in records:
        seconds["paragraph"].append(time_call(qa.answer, record.question, record.context)[1])
        [answer], elapsed = time_call(qa.search, record.question, directory, passage_count=count)
        seconds["index"].append(elapsed)
        answers[record.id], best_spans[record.id] = answer.answer, answer.best_span_text
        with open_index(directory) as connection:
            passages, elapsed = time_call(retrieve_passages, connection, record.question, count)
        seconds["retrieval"].append(elapsed)
        retrieved_count += any(a.text in p.text for p in passages for a in record.answers)

    medians = {name: 1000 * statistics.median(values) for name, values in seconds.items()}
    metrics = {f"{name}_median_ms": value for name, value in medians.items()}
    metrics["index_to_paragraph_ratio"] = medians["index"] / medians["paragraph"]
    metrics["peak_memory_gb"] = get_peak_memory_gb()
    if with_accuracy:
        metrics["f1"] = score(records, answers)["f1"]
        metrics["f1_without_threshold"] = score(records, best_spans)["f1"]
        metrics["answer_recall"] = 100 * retrieved_count / len(records)
    return {name: round(value, 2) for name, value in metrics.items()}


def main(_: list[str]) -> None:
    """Prints a JSON line for each collection, then one for the machine."""
    records = sample_records(load_records(DATA.value, labelled=True), QUESTIONS.value)
    articles = load_articles([DATA.value, *DISTRACTORS.value])
    qa = QuestionAnswerer.from_preset(MODEL.value)
    for copy_count in sorted({1, COPIES.value}):
        with tempfile.TemporaryDirectory() as directory:
            metrics = {"copies": copy_count, "questions": len(records)}
            metrics |= build_index(articles * copy_count, Path(directory))
            metrics |= measure_questions(qa, records, Path(directory), copy_count == 1)
        print(json.dumps(metrics), flush=True)
    print(json.dumps(describe_machine()))


if __name__ == "__main__":
    app.run(main)
