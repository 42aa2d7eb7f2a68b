"""Saves a trained model as an 8-bit preset with a conservative `no_answer_threshold`.

python -m recipes.finish_preset --model=runs/cascade --data=validation.jsonl --output_dir=preset
"""

import json
from collections.abc import Mapping, Sequence

import numpy as np
from absl import app, flags

from dcn_keras import QuestionAnswerer
from dcn_keras.data import Record, load_records
from dcn_keras.evaluation.squad import score_questions
from dcn_keras.evaluation.threshold import ScoredSpan

_THRESHOLDS = 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999, 1.0


def find_lowest_threshold(
    records: Sequence[Record], answers: Mapping[str, ScoredSpan], max_f1_loss: float
) -> float:
    """Returns the lowest round threshold that costs answerable `records` at most `max_f1_loss`."""
    _, f1 = np.array(score_questions(records, {id_: a.answer for id_, a in answers.items()})).T
    scores = np.array([answers[record.id].no_answer_score for record in records])
    return next(t for t in _THRESHOLDS if 100 * np.mean(f1 * (scores > t)) <= max_f1_loss)


def main(_: list[str]) -> None:
    """Writes the preset, and prints its threshold."""
    options = flags.FLAGS
    qa = QuestionAnswerer.from_preset(options.model)
    records = [record for record in load_records(options.data, labelled=True) if record.answers]
    answers = qa.answer(records, no_answer_threshold=1)
    by_id = {record.id: answer for record, answer in zip(records, answers, strict=True)}
    qa.model.no_answer_threshold = find_lowest_threshold(records, by_id, options.max_f1_loss)
    qa.save_to_preset(options.output_dir, quantize=True)
    print(json.dumps({"no_answer_threshold": qa.model.no_answer_threshold}))


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "A preset or a run's directory.", required=True)
    flags.DEFINE_string("data", None, "Held-out questions.", required=True)
    flags.DEFINE_float("max_f1_loss", 0.3, "The points of F1 that abstention may cost.", 0)
    flags.DEFINE_string("output_dir", None, "The directory for the preset.", required=True)
    app.run(main)
