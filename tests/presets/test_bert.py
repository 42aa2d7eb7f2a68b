"""The converted transformer, against keras-nlp's BERT."""

import string

import keras_nlp
import numpy as np
import pytest
import tensorflow as tf
from small_models import assert_close

from dcn_keras import InputError, QuestionAnswerer, layers
from dcn_keras.layers.separate_encoder import DOCUMENT_POSITION_OFFSET
from dcn_keras.models import CascadeNetwork
from dcn_keras.presets.bert import convert_bert

_LETTERS = string.ascii_letters + string.digits + "üß京都馆图书在哪里?.。"
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "built", "##ing", *_LETTERS]
VOCABULARY += [f"##{letter}" for letter in _LETTERS]


@pytest.fixture(scope="module")
def bert():
    backbone = keras_nlp.models.BertBackbone(len(VOCABULARY), 3, 2, 16, 24, dropout=0.0)
    rng = np.random.default_rng(0)
    backbone.set_weights([0.3 * rng.standard_normal(w.shape) for w in backbone.weights])
    return backbone, keras_nlp.models.BertTokenizer(VOCABULARY)


@pytest.mark.parametrize("training", [False, True])
def test_joint_encoder_features_and_gradients_match_the_backbone(bert, training):
    backbone, _ = bert
    encoder, _ = convert_bert(*bert).create_encoder(hidden_size=4)
    documents, questions = np.int32([[9, 8, 7, 6], [5, 0, 0, 0]]), np.int32([[11, 0], [12, 13]])
    encoder(documents, questions)
    convert_bert(*bert).copy_weights(encoder)
    packed = {
        "token_ids": np.int32([[2, 11, 3, 9, 8, 7, 6, 3], [2, 12, 13, 3, 5, 3, 0, 0]]),
        "segment_ids": np.int32([[0, 0, 0, 1, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1, 0, 0]]),
        "padding_mask": np.int32([[1] * 8, [1] * 6 + [0] * 2]),
    }
    with tf.GradientTape(persistent=True) as tape:
        skip = encoder(documents, questions, training=training)["skip"]
        actual = tf.gather_nd(skip, [[0, 0], [0, 1], [0, 4], [1, 0], [1, 1]])
        features = backbone(packed)["sequence_output"]
        expected = encoder.skip(tf.gather_nd(features, [[0, 0], [0, 3], [0, 6], [1, 0], [1, 4]]))
    # keras-nlp approximates GELU, to within 5e-4.
    np.testing.assert_allclose(actual, expected, atol=2e-4)
    np.testing.assert_allclose(
        tape.gradient(actual, encoder.transformer.norm.gamma),
        tape.gradient(expected, backbone.embeddings_layer_norm.gamma),
        atol=2e-3,
    )


def test_cascade_applies_the_backbones_blocks_in_order(bert):
    backbone, _ = bert
    encoder, tokenizer = convert_bert(*bert).create_encoder(layers.SeparateEncoder, hidden_size=4)
    model = CascadeNetwork(encoder, max_iterations=2)
    convert_bert(*bert).copy_weights(model)
    assert tokenizer.layout

    def run_blocks(features):
        for stage in model.cascade.stages:
            features, _ = stage(features, tf.ones(features.shape[:2], tf.bool))
        return features

    def run_backbone(ids, segment, offset):
        token_ids = np.pad(np.int32([ids]), [(0, 0), (offset, 0)])
        inputs = {"token_ids": token_ids, "padding_mask": np.sign(token_ids)}
        inputs["segment_ids"] = np.full_like(token_ids, segment)
        return backbone(inputs)["sequence_output"][:, offset:]

    encoded = encoder(np.int32([[9, 8, 7]]), np.int32([[11, 12]]))
    assert_close(run_blocks(encoded["question"]), run_backbone([2, 11, 12], 0, 0))
    assert_close(
        run_blocks(encoded["document"]), run_backbone([3, 9, 8, 7], 1, DOCUMENT_POSITION_OFFSET)
    )


def test_token_ids_match_the_keras_nlp_tokenizer(bert):
    _, tokenizer = convert_bert(*bert).create_encoder()
    text = "Ada built the Grüßing in 1902. 图书馆在京都。Ω?"
    assert tokenizer(tf.constant([text])).ids.numpy().tolist() == list(bert[1](text))


@pytest.mark.parametrize("config", ["mini", "cascade"])
def test_config_trains_on_a_saved_backbone_in_other_languages(bert, tmp_path, config):
    for component in bert:
        component.save_to_preset(str(tmp_path))
    data = [
        {"question": "图书馆在哪里?", "context": "图书馆在京都。", "answer": "京都"},
        {"question": "Wer grüßt?", "context": "Heute grüßt Jürgen alle.", "answer": "Jürgen"},
    ]
    sizes = {"hidden_size": 8, "max_iterations": 2, "dropout": 0.0}
    qa = QuestionAnswerer.from_config(config, encoder=str(tmp_path), **sizes)
    qa.fit(data, epochs=80, learning_rate=0.02, verbose=0)
    assert [answer.answer for answer in qa.answer(data)] == ["京都", "Jürgen"]


def test_invalid_backbone_preset_raises_input_error(tmp_path):
    with pytest.raises(InputError, match="as a BERT preset"):
        QuestionAnswerer.from_config("mini", encoder=str(tmp_path))
