import numpy as np
import paper
import pytest
from small_models import (
    assert_close,
    create_dcn_plus_encoder,
    create_lstm_encoder,
    randomize_weights,
    sample_inputs,
)


def test_encoder_matches_the_paper(rng):
    document, question = sample_inputs(rng).values()
    layer = randomize_weights(create_lstm_encoder(), rng, document, question)
    output = layer(document, question)
    for row, (d_ids, q_ids) in enumerate(zip(document, question, strict=True)):
        d, q = paper.encode_pair(d_ids[d_ids > 0], q_ids[q_ids > 0], layer)
        assert_close(output["document"][row, : d.shape[1]], d.T)
        assert_close(output["question"][row, : q.shape[1]], q.T)


def test_bidirectional_encoder_with_characters_matches_numpy(rng):
    inputs = sample_inputs(rng, has_characters=True)
    layer = randomize_weights(create_dcn_plus_encoder(), rng, *inputs.values())
    output = layer(**inputs)
    for row, (d_ids, q_ids, d_bytes, q_bytes) in enumerate(zip(*inputs.values(), strict=True)):
        characters = d_bytes[d_ids > 0], q_bytes[q_ids > 0]
        d, q = paper.encode_pair(d_ids[d_ids > 0], q_ids[q_ids > 0], layer, characters)
        assert_close(output["document"][row, : d.shape[1]], d.T)
        assert_close(output["question"][row, : q.shape[1]], q.T)


def test_word_dropout_zeroes_whole_document_vectors_in_training(rng):
    ids = np.full((2000, 1), 7, "int32")
    layer = randomize_weights(create_lstm_encoder(word_dropout=0.25), rng, ids, ids)
    layer.word_vectors.assign(np.array(layer.word_vectors) * (np.arange(20) != 1)[:, None])
    output, known, unknown = layer(ids, ids, training=True), layer(ids, ids), layer(ids // 7, ids)
    is_dropped = np.isclose(output["document"], unknown["document"]).all(axis=(1, 2))
    assert is_dropped.mean() == pytest.approx(0.25, abs=0.04)
    assert_close(output["document"][~is_dropped], known["document"][~is_dropped])
    assert_close(output["question"], known["question"])
