"""Writes a cascade's training and validation files. Needs the `recipes` extra.

python -m recipes.prepare_data --squad=train.json --other_data=synthetic.jsonl --output_dir=data
"""

import itertools
import json
import random
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from absl import app, flags

from dcn_keras.config import CONFIGS
from dcn_keras.data import Label, Record, load_records
from dcn_keras.preprocessing.alignment import align
from dcn_keras.training.distillation import compute_teacher_outputs
from dcn_keras.utils.atomic_io import open_atomically
from recipes.perturbation import perturb_question

TEACHER = "deepset/roberta-base-squad2"
TEACHER_CHARACTERS = CONFIGS["cascade"]["teacher_characters"]
_HELD_OUT_ARTICLE_COUNT = 15
_PERTURBED_COUNT = 120_000
_MAX_ANSWER_WORDS = 28


def split_sources(squad: str, other_sources: Sequence[str]) -> tuple[list[Record], ...]:
    """Returns the training records, the validation records and unlabelled edited questions."""
    squad_records = load_records(squad, labelled=True)
    titles = list(dict.fromkeys(record.article for record in squad_records))
    indices = np.random.default_rng(0).permutation(len(titles))[:_HELD_OUT_ARTICLE_COUNT]
    held_out = {titles[index] for index in indices}

    sources = [squad_records, *(load_records(source, labelled=True) for source in other_sources)]
    records = align(
        [r._replace(id=f"{i}-{r.id}") for i, source in enumerate(sources) for r in source]
    )
    validation = [record for record in records if record.article in held_out]
    # Other data sets spell the titles of Wikipedia's articles with spaces.
    held_out |= {title.replace("_", " ") for title in held_out}
    train = [
        # Another synthetic document often answers the question too, so none may be a negative.
        record._replace(article=f"synthetic-{zlib.crc32(record.context.encode())}")
        if record.article.startswith("synthetic-")
        else record
        for record in records
        if record.article not in held_out
        and all(len(label.text.split()) <= _MAX_ANSWER_WORDS for label in record.answers or ())
    ]
    return train, validation, _perturb_records([r for r in train if r.id.startswith("0-")])


def _perturb_records(records: Sequence[Record]) -> list[Record]:
    rng, perturbed = random.Random(0), {}
    for context, group in itertools.groupby(records, lambda record: record.context):
        paragraph = list(group) if len(context) <= TEACHER_CHARACTERS else []
        questions = [record.question for record in paragraph]
        for record in paragraph * 2:
            question = perturb_question(record.question, context, questions, rng)
            if question not in questions:
                perturbed[question, context] = record._replace(question=question, answers=None)
    sample = rng.sample(list(perturbed.values()), min(_PERTURBED_COUNT, len(perturbed)))
    return [record._replace(id=f"perturbed-{index}") for index, record in enumerate(sample)]


def sample_sources(records: Sequence[Record], max_counts: Sequence[int]) -> list[Record]:
    """Keeps at most `max_counts[i]` answerable records of source i, and as many unanswerable."""
    rng, dropped_ids = random.Random(0), set()
    for (index, max_count), is_answerable in itertools.product(
        enumerate(max_counts), (True, False)
    ):
        source = (record for record in records if record.id.startswith(f"{index}-"))
        ids = [record.id for record in source if bool(record.answers) == is_answerable]
        dropped_ids.update(rng.sample(ids, max(len(ids) - max_count, 0)))
    return [record for record in records if record.id not in dropped_ids]


def label_records(records: Sequence[Record], teacher: str) -> list[Record]:
    """Labels each record with the teacher's best span, or as unanswerable."""
    labelled = []
    outputs = compute_teacher_outputs(records, teacher, TEACHER_CHARACTERS)
    for record, output in zip(records, outputs, strict=True):
        start, last = output["position"][:, 0].tolist()
        text = record.context[start : last + 1]
        if output["log_odds"] < 0:
            labelled.append(record._replace(answers=()))
        elif 0 < len(text.split()) <= _MAX_ANSWER_WORDS:
            labelled.append(record._replace(answers=(Label(text, start),)))
    return labelled


def write_records(path: Path, records: Sequence[Record]) -> None:
    """Writes flat JSON Lines."""
    with open_atomically(path) as file:
        for record in records:
            answers = [
                {"text": text, "answer_start": start} for text, start in record.answers or ()
            ]
            row = {"id": record.id, "title": record.article, "question": record.question}
            file.write(json.dumps(row | {"context": record.context, "answers": answers}) + "\n")


def main(_: list[str]) -> None:
    """Writes train.jsonl and validation.jsonl."""
    train, validation, unlabelled = split_sources(flags.FLAGS.squad, flags.FLAGS.other_data)
    directory = Path(flags.FLAGS.output_dir)
    write_records(directory / "validation.jsonl", validation)
    train = sample_sources(train, list(map(int, flags.FLAGS.max_counts)))
    if flags.FLAGS.edited_questions:
        train += label_records(unlabelled, TEACHER)
    write_records(directory / "train.jsonl", train)


if __name__ == "__main__":
    flags.DEFINE_string("squad", None, "SQuAD 1.1 train.", required=True)
    flags.DEFINE_multi_string("other_data", [], "Further labelled questions.")
    flags.DEFINE_list("max_counts", [], "For each source, its most questions of each kind.")
    flags.DEFINE_bool("edited_questions", True, "Adds edited questions that the teacher labels.")
    flags.DEFINE_string("output_dir", None, "The directory for both files.", required=True)
    app.run(main)
