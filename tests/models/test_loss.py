import itertools

import numpy as np
import tensorflow as tf
from small_models import assert_close, sample_normal

from dcn_keras.layers.common import MASKED_LOGIT
from dcn_keras.models.loss import compute_cascade_loss, span_loss


def compute_log_softmax(x):
    return x - np.logaddexp.reduce(x)


def compute_sigmoid(x):
    return 1 / (1 + np.exp(-x))


def compute_binary_crossentropy(target, log_odds):
    probability = compute_sigmoid(log_odds)
    return -target * np.log(probability) - (1 - target) * np.log(1 - probability)


def test_span_loss_sums_the_active_iterations(rng):
    scores, teacher = sample_normal(rng, 2, 3, 2, 5), sample_normal(rng, 2, 2, 5)
    teacher[:, :, 0] = teacher[1] = -np.inf
    outputs = {"scores": scores, "active": np.array([[1, 1, 0], [1, 1, 1]], bool)}
    span = np.array([[1, 3], [0, 0]])
    hard_losses, soft_loss = np.zeros(2), 0
    for (row, iteration), side in itertools.product(np.argwhere(outputs["active"]), (0, 1)):
        logits = scores[row, iteration, side]
        hard_losses[row] -= compute_log_softmax(logits)[span[row, side]]
        if row == 0:
            log_p = compute_log_softmax(teacher[0, side, 1:] / 2)
            soft_loss += 4 * np.exp(log_p) @ (log_p - compute_log_softmax(logits / 2)[1:])
    assert_close(span_loss({"span": span}, outputs), hard_losses)
    labels = {"span": span, "teacher": teacher, "teacher_weight": np.float32([0.25, 0])}
    expected = [0.75 * hard_losses[0] + 0.25 * soft_loss, hard_losses[1]]
    assert_close(span_loss(labels, outputs), expected)


def compute_iteration_losses(logits, span, teacher, teacher_log_odds):
    """Returns the cascade's label loss and distillation loss for logits (2, m + 1)."""
    read = [index for index in range(1, logits.shape[1]) if logits[0, index] != MASKED_LOGIT]
    log_odds = np.mean(np.logaddexp.reduce(logits[:, read], axis=1) - logits[:, 0])
    hard_loss = 2 * compute_binary_crossentropy(float(span[0] > 0), log_odds)
    soft_loss = 8 * compute_binary_crossentropy(compute_sigmoid(teacher_log_odds / 2), log_odds / 2)
    for side in (0, 1):
        if span[side] in read:
            hard_loss -= compute_log_softmax(logits[side, read])[read.index(span[side])]
        log_p = compute_log_softmax(teacher[side] / 2)[read]
        soft_loss += 4 * np.exp(log_p) @ (log_p - compute_log_softmax(logits[side, read] / 2))
    return hard_loss, soft_loss


def test_cascade_loss_matches_numpy_and_ignores_a_contradicting_teacher(rng):
    scores, teacher = sample_normal(rng, 5, 3, 2, 7), sample_normal(rng, 5, 2, 7)
    scores[:, 1:, :, 6] = scores[:, 2, :, 4] = MASKED_LOGIT  # Stage 2 drops the end of the label.
    teacher[:, :, 0] = -np.inf
    active = np.arange(3) < np.array([3, 2, 3, 3, 3])[:, None]
    span = np.array([[2, 4], [0, 0], [2, 4], [2, 4], [0, 0]])
    # The teacher contradicts row 2's start, and the answerability of rows 3 and 4.
    teacher[2, 0, 2], teacher_log_odds = -20, np.float32([2, -1, 2, -9, 9])
    expected = np.zeros((5, 2))
    for row, iteration in np.argwhere(active):
        arguments = scores[row, iteration], span[row], teacher[row], teacher_log_odds[row]
        expected[row] += np.divide(compute_iteration_losses(*arguments), active[row].sum())
    hard_losses, soft_losses = expected.T

    outputs = {"scores": tf.constant(scores), "active": tf.constant(active)}
    assert_close(compute_cascade_loss({"span": span}, outputs), hard_losses)
    labels = {"span": span, "teacher": teacher, "teacher_log_odds": teacher_log_odds}
    labels["teacher_weight"] = np.full(5, 0.7, "float32")
    weights = np.array([0.7, 0.7, 0, 0, 0])
    assert_close(
        compute_cascade_loss(labels, outputs), (1 - weights) * hard_losses + weights * soft_losses
    )


def test_cascade_loss_has_finite_gradients_without_teacher_candidates(rng):
    scores = tf.constant(sample_normal(rng, 2, 3, 2, 7))
    outputs = {"scores": scores, "active": tf.ones((2, 3), tf.bool)}
    span = {"span": np.array([[1, 2], [0, 0]])}
    teacher = {
        "teacher": np.full((2, 2, 7), -np.inf, "float32"),
        "teacher_weight": np.zeros(2, "float32"),
        "teacher_log_odds": np.zeros(2, "float32"),
    }
    with tf.GradientTape() as tape:
        tape.watch(scores)
        losses = compute_cascade_loss(span | teacher, outputs)
    assert_close(losses, compute_cascade_loss(span, outputs))
    assert np.isfinite(tape.gradient(losses, scores)).all()
