"""A Hugging Face checkpoint here and in Transformers: token ids, logits and the SavedModel's F1.

python benchmarks/checkpoint_accuracy.py --checkpoint=OWNER/NAME --data=dev-v1.1.json
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import transformers
from absl import app, flags
from checkpoint_reference import CHECKPOINT, QUESTIONS, get_cached_predictions
from exported_model import ExportedModel
from samples import get_display_name, get_pairs, sample_records

from dcn_keras import QuestionAnswerer
from dcn_keras.data import Record, load_records
from dcn_keras.evaluation import score
from dcn_keras.evaluation.squad import has_unanswerable
from dcn_keras.text.offsets import encode_texts

DATA = flags.DEFINE_string("data", None, "Labelled questions.", required=True)
LOGIT_QUESTIONS = flags.DEFINE_integer("logit_questions", 100, "Questions whose logits to compare.")
CASES_PATH = Path(__file__).parent.parent / "tests/cases/texts.jsonl"


def tokenize_texts(qa: QuestionAnswerer, texts: Sequence[str]) -> list[list[int]]:
    """Returns each text's ids."""
    tokens = qa.tokenizer(encode_texts(texts))
    return tf.RaggedTensor.from_row_splits(tokens.ids, tokens.splits).to_list()


def compare_ids(qa: QuestionAnswerer, records: Sequence[Record]) -> dict[str, int]:
    """Counts the questions and contexts whose ids differ from the checkpoint's tokenizer's."""
    cases = [json.loads(line) for line in CASES_PATH.read_bytes().splitlines()]
    pairs = get_pairs(records) + [(case["question"], case["context"]) for case in cases]
    texts = [text for pair in pairs for text in pair]
    tokenizer = transformers.AutoTokenizer.from_pretrained(CHECKPOINT.value)
    expected = tokenizer(texts, add_special_tokens=False, verbose=False).input_ids
    differences = (a != b for a, b in zip(tokenize_texts(qa, texts), expected, strict=True))
    return {"texts": len(texts), "texts_with_other_ids": sum(differences)}


def compare_logits(
    qa: QuestionAnswerer, records: Sequence[Record], references: Sequence[dict[str, Any]]
) -> dict[str, float]:
    """Returns the largest difference over the tokens of the reference's first windows."""
    specs = [tf.TensorSpec([None], tf.int32)] * 2

    @tf.function(input_signature=specs)
    def compute_logits(question_ids: tf.Tensor, document_ids: tf.Tensor) -> tf.Tensor:
        inputs = {"question_ids": question_ids[None], "document_ids": document_ids[None]}
        return qa.model(inputs)["scores"][0, 0]

    differences = []
    for pair, reference in zip(get_pairs(records), references, strict=False):
        question_ids, document_ids = tokenize_texts(qa, pair)
        expected = np.array(reference["logits"])
        actual = compute_logits(question_ids, document_ids[: expected.shape[1] - 1])
        differences.append(np.abs(actual - expected).max())
    return {"logit_questions": len(differences), "max_logit_difference": float(max(differences))}


def compare_f1(qa: QuestionAnswerer, records: Sequence[Record]) -> dict[str, float]:
    """Scores both sides. With unanswerable questions, each abstains at even odds."""
    can_abstain = has_unanswerable(records)
    qa.model.no_answer_threshold = 0.5 if can_abstain else None
    answers = {
        "saved_model": ExportedModel.from_question_answerer(qa).answer(get_pairs(records)),
        "transformers": [
            "" if can_abstain and r["null_score"] > r["score"] else r["answer"]
            for r in get_cached_predictions(CHECKPOINT.value, records)
        ],
    }
    ids = [record.id for record in records]
    return {
        f"{name}_f1": round(score(records, dict(zip(ids, texts, strict=True)))["f1"], 2)
        for name, texts in answers.items()
    } | {"same_answers": sum(a == b.strip() for a, b in zip(*answers.values(), strict=True))}


def main(_: list[str]) -> None:
    """Prints one JSON line."""
    records = sample_records(load_records(DATA.value), QUESTIONS.value)
    qa = QuestionAnswerer.from_preset(f"hf://{CHECKPOINT.value}")
    labels = {"checkpoint": CHECKPOINT.value, "data": get_display_name(DATA.value)}
    results = compare_ids(qa, records) | compare_f1(qa, records)
    references = get_cached_predictions(CHECKPOINT.value, records)
    results |= compare_logits(qa, records[: LOGIT_QUESTIONS.value], references)
    print(json.dumps(labels | {"questions": len(records)} | results))


if __name__ == "__main__":
    app.run(main)
