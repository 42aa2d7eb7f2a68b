"""DCN+'s self-critical policy gradient, whose reward is the word overlap with the label."""

import keras
from keras import ops

from dcn_keras.layers.common import UNKNOWN_WORD_ID, Tensor
from dcn_keras.layers.decoder import find_pointers


def sample_spans(scores: Tensor, seed: keras.random.SeedGenerator) -> Tensor:
    """Draws a start and an end from each iteration's `scores`: (B, iterations, 2)."""
    logits = ops.reshape(ops.stop_gradient(scores), (-1, ops.shape(scores)[-1]))
    return ops.reshape(keras.random.categorical(logits, 1, "int32", seed), ops.shape(scores)[:-1])


def compute_policy_loss(
    document_ids: Tensor, span: Tensor, outputs: dict[str, Tensor], sampled_spans: Tensor
) -> Tensor:
    """Returns each example's surrogate loss, summed over the iterations that it took: (B,).

    Its gradient raises the probability of a sampled span by how far that span's F1 exceeds the
    greedy span's. Its value is 0, so a logged loss stays the cross-entropy.

    Args:
        document_ids: The words (B, m).
        span: The label (B, 2). An example without an answer has no reward.
        outputs: The decoder's `scores` and `active`.
        sampled_spans: The result of `sample_spans`.
    """
    scores = outputs["scores"]
    spans = ops.concatenate([sampled_spans, find_pointers(scores)], axis=1)
    reward, baseline = ops.split(compute_overlap_f1(document_ids, span, spans), 2, axis=1)
    is_sampled = ops.one_hot(sampled_spans, ops.shape(scores)[-1], dtype="float32")
    log_probability = ops.sum(is_sampled * ops.log_softmax(scores), axis=(2, 3))
    loss = ops.sum(ops.where(outputs["active"], (baseline - reward) * log_probability, 0.0), 1)
    return loss - ops.stop_gradient(loss)


def compute_overlap_f1(document_ids: Tensor, span: Tensor, spans: Tensor) -> Tensor:
    """Returns the F1 (B, k) between the bag of words of each of `spans` (B, k, 2) and of `span`.

    A span that is reversed or includes the sentinel is empty. An unknown word equals only itself.
    """
    positions = ops.arange(1, ops.shape(document_ids)[1] + 1, dtype="int32")
    words = ops.where(ops.equal(document_ids, UNKNOWN_WORD_ID), -positions, document_ids)
    is_same_word = ops.cast(ops.equal(words[:, :, None], words[:, None, :]), "float32")

    bounds = ops.concatenate([ops.cast(span, "int32")[:, None], spans], axis=1)
    start, end = bounds[:, :, :1], bounds[:, :, 1:]
    is_inside = ops.cast((start > 0) & (positions >= start) & (positions <= end), "float32")
    counts = ops.matmul(is_inside, is_same_word)  # How often a span has each position's word.
    shared_fraction = ops.minimum(counts[:, 1:], counts[:, :1]) / ops.maximum(counts[:, :1], 1.0)
    overlap = ops.sum(is_inside[:, :1] * shared_fraction, axis=2)
    lengths = ops.sum(is_inside, axis=2)
    return 2 * overlap / ops.maximum(lengths[:, :1] + lengths[:, 1:], 1.0)
