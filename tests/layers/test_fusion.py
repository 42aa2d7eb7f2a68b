import paper
import pytest
from small_models import HIDDEN_SIZE, LENGTHS, MASK, assert_close, randomize_weights, sample_normal

from dcn_keras import layers


@pytest.mark.parametrize("training", [False, True])
def test_fusion_matches_the_paper(rng, training):
    document = sample_normal(rng, 12, 9, HIDDEN_SIZE)
    context = sample_normal(rng, 12, 9, 2 * HIDDEN_SIZE)
    layer = randomize_weights(layers.Fusion(HIDDEN_SIZE), rng, document, context, MASK)
    output = layer(document, context, MASK, training=training)
    for row, m in enumerate(LENGTHS):
        expected = paper.compute_fusion(document[row, :m].T, context[row, :m].T, layer)
        assert_close(output[row, :m], expected.T)
