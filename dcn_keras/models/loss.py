"""The paper's cumulative cross-entropy, the cascade's loss, and distillation for both."""

from keras import ops

from dcn_keras.layers.common import MASKED_LOGIT, Tensor, compute_answer_log_odds

TEMPERATURE = 2.0
# The cascade ignores a teacher that gives the label a lower probability than this.
_MIN_TEACHER_AGREEMENT = 0.005


def span_loss(labels: dict[str, Tensor], outputs: dict[str, Tensor]) -> Tensor:
    """Returns each example's start and end loss, summed over the iterations that it took: (B,).

    Args:
        labels: `span` (B, 2), the start and end positions, where 0 is the sentinel. To
            distil, also `teacher` (B, 2, m + 1), its logits, and `teacher_weight` (B,),
            the fraction of each answerable example's loss that comes from them.
        outputs: The decoder's `scores` and `active`.
    """
    scores = outputs["scores"]  # (B, iterations, 2, m + 1)
    target = ops.one_hot(labels["span"], ops.shape(scores)[-1], dtype="float32")
    loss = -ops.sum(target[:, None] * ops.log_softmax(scores), axis=(2, 3))
    if "teacher" in labels:
        divergence = ops.sum(_compute_divergence_terms(labels["teacher"], scores), axis=(2, 3))
        weight = ops.where(labels["span"][:, :1] > 0, labels["teacher_weight"][:, None], 0.0)
        loss = (1 - weight) * loss + weight * divergence
    return ops.sum(ops.where(outputs["active"], loss, 0.0), axis=1)


def compute_cascade_loss(labels: dict[str, Tensor], outputs: dict[str, Tensor]) -> Tensor:
    """Returns each example's span and answerability loss, averaged over its iterations: (B,).

    The span loss covers only the tokens that an iteration read.

    Args:
        labels: As for `span_loss`. To distil, also `teacher_log_odds` (B,), the teacher's log
            odds that there is an answer.
        outputs: The cascade's `scores` and `active`.
    """
    word_logits = outputs["scores"][..., 1:]  # (B, iterations, 2, m)
    log_odds = compute_answer_log_odds(outputs["scores"])  # (B, iterations)
    has_answer = ops.cast(labels["span"][:, :1] > 0, "float32")
    target = ops.one_hot(labels["span"], ops.shape(word_logits)[-1] + 1, dtype="float32")[..., 1:]

    def sum_read_tokens(terms: Tensor) -> Tensor:
        return ops.sum(ops.where(word_logits > MASKED_LOGIT / 2, terms, 0.0), axis=(2, 3))

    # Answerability counts twice, as it does in the separate start and end terms of `span_loss`.
    loss = sum_read_tokens(-target[:, None] * ops.log_softmax(word_logits))
    loss += 2 * _compute_binary_crossentropy(has_answer, log_odds)
    if "teacher" in labels:
        teacher_logits = ops.maximum(labels["teacher"][..., 1:], MASKED_LOGIT)
        teacher_log_odds = labels["teacher_log_odds"][:, None]
        soft_loss = sum_read_tokens(_compute_divergence_terms(teacher_logits, word_logits))
        soft_target = ops.sigmoid(teacher_log_odds / TEMPERATURE)
        soft_loss += (
            2 * TEMPERATURE**2 * _compute_binary_crossentropy(soft_target, log_odds / TEMPERATURE)
        )
        span_agreement = ops.min(ops.sum(target * ops.softmax(teacher_logits), axis=2), axis=1)
        agreement = ops.where(
            has_answer > 0,
            ops.minimum(span_agreement[:, None], ops.sigmoid(teacher_log_odds)),
            ops.sigmoid(-teacher_log_odds),
        )
        weight = ops.where(agreement < _MIN_TEACHER_AGREEMENT, 0, labels["teacher_weight"][:, None])
        loss = (1 - weight) * loss + weight * soft_loss
    active = ops.cast(outputs["active"], "float32")
    return ops.sum(active * loss, axis=1) / ops.sum(active, axis=1)


def _compute_divergence_terms(teacher_logits: Tensor, logits: Tensor) -> Tensor:
    """Returns each position's term of the KL divergence at `TEMPERATURE`, scaled by its square."""
    teacher = ops.log_softmax(ops.maximum(teacher_logits, MASKED_LOGIT) / TEMPERATURE)[:, None]
    return TEMPERATURE**2 * ops.exp(teacher) * (teacher - ops.log_softmax(logits / TEMPERATURE))


def _compute_binary_crossentropy(target: Tensor, log_odds: Tensor) -> Tensor:
    return ops.softplus(log_odds) - target * log_odds
