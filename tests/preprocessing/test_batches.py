import dataclasses
import os
import subprocess
import sys

import numpy as np
import pytest
from small_models import (
    LAYOUT_TOKENIZER,
    PIECES,
)

from dcn_keras import Config
from dcn_keras.data import Label, Record, load_records
from dcn_keras.layers.layout import LAYOUT_STRIDE
from dcn_keras.limits import WindowLimits
from dcn_keras.preprocessing.batches import Batches
from dcn_keras.preprocessing.preprocessor import Preprocessor
from dcn_keras.text import WordTokenizer
from dcn_keras.training.distillation import create_empty_outputs

WORDS = [f"w{index}" for index in range(2000)]
CONFIG = Config(crop_tokens=30, crop_rate=0.5, negative_rate=0.5, batch_size=8)


@pytest.fixture(scope="module")
def records():
    """Each question is one word, and its answer is that word and the next, in its own context."""
    rng, records, offset = np.random.default_rng(0), [], 0
    for length in rng.integers(2, 120, 30):
        context = " ".join(WORDS[offset : offset + length])
        index = offset + rng.integers(length - 1)
        text = " ".join(WORDS[index : index + 2])
        label = Label(text, context.index(text))
        records.append(Record(str(index), WORDS[index], context, (label,), "one article"))
        offset += length
    return records


def create_batches(records, config=CONFIG, window=60, teacher=None, tokenizer=None):
    preprocessor = Preprocessor(tokenizer or WordTokenizer(WORDS), WindowLimits(window, 16))
    data = preprocessor.tokenize_records(records, with_short_questions=True)
    return Batches(data, preprocessor.split_contexts(data), config, teacher)


def take_batches(batches, count, first_step=0):
    return list(batches.dataset(first_step).take(count).as_numpy_iterator())


def test_example_contains_its_answer_or_is_labelled_with_the_sentinel(records):
    batches = create_batches(records)
    answered, negative_count = [], 0
    for inputs, labels in take_batches(batches, batches.steps_per_epoch):
        assert inputs["document_ids"].shape[1] <= 60
        rows = inputs["document_ids"], inputs["question_ids"], labels["span"]
        for document, [word_id], (start, end) in zip(*rows, strict=True):
            if start:
                assert document[start - 1 : end].tolist() == [word_id, word_id + 1]
                answered.append(word_id)
            else:
                assert end == 0
                assert not {word_id, word_id + 1} & set(document)
                negative_count += 1
    assert len(set(answered)) == 30
    assert 12 <= negative_count == 45 - len(answered)


def test_batches_are_bucketed_by_length(records):
    batches = take_batches(create_batches(records, Config(batch_size=5), window=600), 6)
    lengths = sorted(sorted((inputs["document_ids"] > 0).sum(1)) for inputs, _ in batches)
    assert np.concatenate(lengths).tolist() == sorted(len(r.context.split()) for r in records)


def test_dataset_resumes_at_any_step_and_epochs_differ(records):
    config = dataclasses.replace(CONFIG, layout_noise=0.5, question_dropout=0.5)
    expected = take_batches(create_batches(records, config), 12)
    np.testing.assert_equal(take_batches(create_batches(records, config), 4, 8), expected[8:])
    assert not np.array_equal(expected[0][0]["question_ids"], expected[6][0]["question_ids"])


def test_teacher_logits_are_summed_by_word_at_the_examples_positions(records):
    teacher = create_empty_outputs(len(records))
    teacher["log_odds"] = 4
    for output, record in zip(teacher, records, strict=True):
        start, end = record.span
        output["position"][0, :2], output["logit"][0, :2] = [start, start + 1], 1
        output["position"][1, 0], output["logit"][1, 0] = end - 1, 3
    for _, labels in take_batches(create_batches(records, teacher=teacher), 6):
        has_answer = labels["span"][:, 0] > 0
        np.testing.assert_allclose(labels["teacher_weight"], 0.7 * has_answer)
        np.testing.assert_array_equal(labels["teacher"].argmax(2), labels["span"])
        assert np.allclose(labels["teacher"].max(2)[has_answer], [1 + np.log(2), 3])
        assert (labels["teacher_log_odds"][has_answer] == 4).all()


def test_augmentation_changes_layouts_and_questions_but_not_words_or_labels(rows):
    records = load_records(rows[:16])
    (inputs, labels), (augmented, augmented_labels) = (
        create_batches(
            records,
            Config(layout_noise=rate, question_dropout=rate),
            96,
            tokenizer=LAYOUT_TOKENIZER,
        ).get_batch(0)
        for rate in (0.0, 1.0)
    )
    np.testing.assert_equal(augmented_labels, labels)
    differences = augmented["document_ids"] - inputs["document_ids"]
    assert differences.any()
    assert not (differences % LAYOUT_STRIDE).any()
    counts = [
        (x["question_ids"] % LAYOUT_STRIDE == PIECES.index("?")).sum() for x in (inputs, augmented)
    ]
    assert counts == [16, 0]


def test_dataset_starts_no_tuning_thread_that_could_delay_the_exit(records):
    assert create_batches(records).dataset().options().autotune.enabled is False


def test_process_with_an_unfinished_dataset_exits_without_logging_an_error(data_file):
    program = f"""
from dcn_keras import QuestionAnswerer
qa = QuestionAnswerer.from_config("tiny", {str(data_file)!r})
qa.fit({str(data_file)!r}, max_steps=1, verbose=0)
"""
    # The test process's log level would hide the message.
    environment = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "0"}
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, env=environment
    )
    assert result.returncode == 0
    assert "Error occurred" not in result.stderr


@pytest.mark.parametrize("answers", [(), (Label("w100", 390),)])
def test_crop_keeps_the_questions_words(answers):
    context = " ".join(WORDS[:200])
    records = [
        Record("", "w75 w80 w1999", context, answers),
        Record("", "w1", "w2", (Label("w2", 0),)),
    ]
    preprocessor = Preprocessor(WordTokenizer(WORDS), WindowLimits(600, 16))
    data, config = preprocessor.tokenize_records(records), Config(crop_rate=1, crop_tokens=45)
    batches = Batches(data, preprocessor.split_contexts(data), config)
    crops = [batches.get_batch(step)[0]["document_ids"][1] - 2 for step in range(20)]
    assert all({75, 80, *[100] * len(answers)} <= set(crop) for crop in crops)
    assert len({crop[0] for crop in crops}) > 3
