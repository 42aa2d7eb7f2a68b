import numpy as np
import paper
import pytest
from small_models import HIDDEN_SIZE, LENGTHS, MASK, assert_close, randomize_weights, sample_normal

from dcn_keras import layers


@pytest.mark.parametrize("attention", ["coattention", "single"])
def test_coattention_matches_the_paper(rng, attention):
    # Both sides have the same shape, so only the values can reveal swapped softmax axes.
    document, question = sample_normal(rng, 2, 12, 9, HIDDEN_SIZE)
    output = layers.Coattention(attention)(document, question, MASK, MASK[::-1])
    for row, (m, n) in enumerate(zip(LENGTHS, LENGTHS[::-1], strict=True)):
        d, q = document[row, :m].T, question[row, :n].T
        assert_close(output[row, :m], paper.compute_coattention(d, q, attention == "single").T)


def test_deep_residual_coattention_matches_dcn_plus(rng):
    inputs = *sample_normal(rng, 2, 12, 9, HIDDEN_SIZE), MASK, MASK[::-1]
    layer = randomize_weights(layers.Coattention(depth=2), rng, *inputs)
    output = layer(*inputs)
    for row, (m, n) in enumerate(zip(LENGTHS, LENGTHS[::-1], strict=True)):
        d, q = inputs[0][row, :m].T, inputs[1][row, :n].T
        assert_close(output[row, :m], paper.compute_deep_coattention(d, q, layer).T)


def test_each_word_attends_over_the_other_sides_unpadded_positions(rng):
    document, question = sample_normal(rng, 2, 12, 9, HIDDEN_SIZE)
    attentions = layers.Coattention().attend(document, question, MASK, MASK[::-1])
    for weights, mask in zip(attentions, (MASK, MASK[::-1]), strict=True):
        assert_close(np.sum(weights * mask[:, None], axis=2), 1)
        assert not np.any(weights * ~mask[:, None])
