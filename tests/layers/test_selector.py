import numpy as np
import paper
import pytest
from small_models import LENGTHS, assert_close, randomize_weights, sample_inputs, sample_normal

from dcn_keras import layers
from dcn_keras.layers.common import MASKED_LOGIT
from dcn_keras.layers.layout import LAYOUT_STRIDE


def apply_dense(x, layer):
    kernel, bias = layer.get_weights()
    return x @ kernel + bias


def compute_reference(document, question, document_ids, question_ids, layer):
    """Returns U and the logits of one example without padding."""
    d = np.tanh(apply_dense(document, layer.projection))
    q = np.tanh(apply_dense(question, layer.projection))
    q = np.tanh(apply_dense(q, layer.question_projection))
    context = paper.compute_coattention(d.T, q.T).T
    u = apply_dense(np.hstack([d, context, d * context[:, : layer.size]]), layer.fusion_input)
    u[1:][np.isin(document_ids, question_ids)] += np.array(layer.match_embedding)
    for block in layer.blocks:
        kernel = np.array(block.depthwise.kernel)[:, :, 0]
        padded = np.pad(u, [(len(kernel) // 2,) * 2, (0, 0)])
        convolved = [(padded[t : t + len(kernel)] * kernel).sum(axis=0) for t in range(len(u))]
        u = u + apply_dense(np.maximum(apply_dense(u + convolved, block.expand), 0), block.contract)
        gamma, beta = block.norm.get_weights()
        u = (u - u.mean(axis=1, keepdims=True)) / u.std(axis=1, keepdims=True) * gamma + beta
    sentinel = apply_dense(u.max(axis=0), layer.sentinel_scorer)
    return u, np.vstack([sentinel, apply_dense(u[1:], layer.word_scorer)]).T


@pytest.mark.parametrize("training", [False, True])
def test_selector_matches_numpy_whatever_the_padding_and_layout(rng, training):
    document_ids, question_ids = sample_inputs(rng).values()
    document, question = sample_normal(rng, 12, 9, 5), sample_normal(rng, 12, 5, 5)
    layout_ids = [
        ids + LAYOUT_STRIDE * rng.integers(8, size=ids.shape, dtype="int32") * (ids > 0)
        for ids in (document_ids, question_ids)
    ]
    layer = randomize_weights(layers.Selector(8), rng, document, question, *layout_ids)
    outputs = layer(document, question, *layout_ids, training=training)
    for row, m in enumerate(LENGTHS):
        n = np.count_nonzero(question_ids[row]) + 1
        ids = document_ids[row, : m - 1], question_ids[row, : n - 1]
        u, logits = compute_reference(document[row, :m], question[row, :n], *ids, layer)
        assert_close(outputs["encoding"][row, :m], u)
        assert_close(outputs["logits"][row, :, :m], logits)
        assert (outputs["logits"][row, :, m:].numpy() == MASKED_LOGIT).all()
