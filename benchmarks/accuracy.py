"""A model's accuracy, measured through its exported SavedModel.

python benchmarks/accuracy.py --model=dcn_mini_en --data=dev-v1.1.json --articles=300
"""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from absl import app, flags
from exported_model import ExportedModel
from samples import get_pairs, sample_records

from dcn_keras import QuestionAnswerer
from dcn_keras.data import Record, load_records
from dcn_keras.evaluation import score

MODEL = flags.DEFINE_string("model", "dcn_mini_en", "A preset or a run directory.")
DATA = flags.DEFINE_multi_string("data", None, "Labelled questions.", required=True)
SAMPLE = flags.DEFINE_integer("sample", 0, "The size of a random sample to score; 0 for all.")
ARTICLES = flags.DEFINE_integer("articles", 0, "Questions to also answer on their whole article.")
OTHERS = flags.DEFINE_integer("others", 0, "Questions to also answer on another paragraph.")
NO_ANSWER_THRESHOLD = 0.5  # For data with unanswerable questions, if the model stores none.


def compute_metrics(records: Sequence[Record], answers: list[str]) -> dict[str, float]:
    """Returns the SQuAD metrics for one answer to each record."""
    metrics = score(records, {r.id: answer for r, answer in zip(records, answers, strict=True)})
    return {name: round(value, 2) for name, value in metrics.items()}


def measure_accuracy(
    model: ExportedModel, records: list[Record], has_threshold: bool
) -> Iterator[tuple[str, dict[str, float]]]:
    """Yields the name and the metrics of each measurement that the flags select."""
    paragraphs = defaultdict(dict)  # For each article, an ordered set.
    for record in records:
        paragraphs[record.article][record.context] = None

    sample = sample_records(records, SAMPLE.value)
    answers, no_answer_scores = model.predict(get_pairs(sample))
    if not has_threshold and not all(record.answers for record in records):
        answers = np.where(no_answer_scores > NO_ANSWER_THRESHOLD, "", answers).tolist()
    yield "own_context", compute_metrics(sample, answers)

    if ARTICLES.value:
        sample = sample_records(records, ARTICLES.value)
        yield "own_paragraph", compute_metrics(sample, model.answer(get_pairs(sample)))
        pairs = [(record.question, "\n\n".join(paragraphs[record.article])) for record in sample]
        length = {"mean_words": round(np.mean([len(article.split()) for _, article in pairs]))}
        yield "whole_article", compute_metrics(sample, model.answer(pairs)) | length

    if OTHERS.value:
        sample, rng = sample_records(records, OTHERS.value), random.Random(0)
        pairs = [
            (r.question, rng.choice([text for text in paragraphs[r.article] if text != r.context]))
            for r in sample
        ]
        own_scores, other_scores = model.predict(get_pairs(sample))[1], model.predict(pairs)[1]
        auroc = (np.sign(other_scores[:, None] - own_scores).mean() + 1) / 2
        yield "other_paragraph", {"auroc": round(auroc, 4), "total": len(sample)}


def main(_: list[str]) -> None:
    """Prints a JSON line for each data set and measurement."""
    qa = QuestionAnswerer.from_preset(MODEL.value)
    has_threshold = any(m.model.no_answer_threshold is not None for m in qa.predictor.members)
    model = ExportedModel.from_question_answerer(qa)
    for source in DATA.value:
        records = load_records(source, labelled=True)
        for name, metrics in measure_accuracy(model, records, has_threshold):
            print(json.dumps({"data": source, "measure": name} | metrics), flush=True)


if __name__ == "__main__":
    app.run(main)
