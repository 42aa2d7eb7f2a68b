"""The `dcn_plus` config, from text through `dcn train` to an export."""

import numpy as np
import pytest
import tensorflow as tf
from small_models import spell_words
from support import assert_same_weights

from dcn_keras import Config, InputError, QuestionAnswerer
from dcn_keras.cli.main import run
from dcn_keras.text import WordTokenizer

SETTINGS = {
    "embeddings": "random",
    "embedding_size": 8,
    "character_size": 8,
    "hidden_size": 8,
    "pool_size": 2,
    "max_iterations": 1,
    "precision": "float32",
}


def train(data_file, directory, step_count):
    flags = [f"--{name}={value}" for name, value in SETTINGS.items()]
    paths = f"--train_data={data_file}", f"--output_dir={directory}"
    run(["train", "--config=dcn_plus", *flags, *paths, f"--max_steps={step_count}"])
    return QuestionAnswerer.from_preset(directory)


@pytest.fixture(scope="module")
def dcn_plus(data_file, tmp_path_factory):
    return train(data_file, tmp_path_factory.mktemp("dcn_plus"), 3)


def test_resumed_run_draws_the_same_spans_and_dropped_words(dcn_plus, data_file, tmp_path):
    train(data_file, tmp_path, 1)
    assert_same_weights(train(data_file, tmp_path, 3).model, dcn_plus.model, 1e-6)


def test_export_tells_unknown_words_and_their_case_apart(dcn_plus, tmp_path):
    contexts = [f"It was {word}." for word in ("quokka", "Quokka", "zyzzyva", "서울", "quokka")]
    model = tf.saved_model.load(str(dcn_plus.export(tmp_path)))
    outputs = model.signatures["serving_default"](
        question=tf.constant(["Who?"] * 5), context=tf.constant(contexts)
    )
    *distinct_scores, repeated_score = outputs["no_answer_score"].numpy()
    assert repeated_score == pytest.approx(distinct_scores[0], abs=1e-7)
    assert np.diff(np.sort(distinct_scores)).min() > 1e-6
    explanation = dcn_plus.explain("Who?", contexts[0])
    assert explanation.answer.no_answer_score == pytest.approx(repeated_score, abs=1e-5)


def test_cropped_batch_has_the_first_16_bytes_of_each_word(rows):
    words = [f"Wörd{index}" + "s" * index for index in range(60)]
    row = {"question": "Who won?", "context": " ".join(words), "answer": words[30]}
    qa = QuestionAnswerer.from_config("dcn_plus", [row], **SETTINGS)
    inputs, _ = qa.batches([row], crop_rate=1, crop_tokens=26).get_batch(0)
    for side, count in (("document", 26), ("question", 3)):
        cropped = [qa.tokenizer.vocabulary[id_ - 2] for id_ in inputs[f"{side}_ids"][0]]
        expected = spell_words(cropped).tolist()
        assert len(expected) == count
        assert inputs[f"{side}_characters"][0].tolist() == expected


def test_model_with_characters_rejects_a_tokenizer_without(dcn_plus):
    with pytest.raises(InputError, match=r"WordTokenizer\(words, characters=True\)"):
        QuestionAnswerer(dcn_plus.model, WordTokenizer(dcn_plus.tokenizer.vocabulary))


def test_config_without_characters_has_no_word_matches():
    assert Config.named("dcn_plus").word_matches == 1
    assert Config.named("dcn_plus", character_size=0).word_matches == 0


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("dcn_plus", {"encoder": "bert"}, "cannot be used with a pretrained encoder"),
        ("dcn_plus", {"attention": "single"}, "coattention_depth=2 requires"),
        ("dcn_plus", {"hidden_size": 7}, "hidden_size must be even"),
        ("paper", {"word_matches": 1}, "requires a character_size"),
        ("cascade", {"policy_weight": 1}, "policy_weight cannot be used"),
    ],
)
def test_config_rejects_incompatible_options(name, overrides, message):
    with pytest.raises(InputError, match=message):
        Config.named(name, **overrides)
