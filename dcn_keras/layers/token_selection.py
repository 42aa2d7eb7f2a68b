"""Chooses the tokens that the cascade's next stage reads.

A stage reads one sequence of question and document tokens. Self-attention does not depend on
their order, so they are sorted by priority, and any prefix of the sequence is a valid selection.
Each token's `position` is its index in the document (0 for the sentinel), `QUESTION` or `PADDING`.
"""

from typing import NamedTuple

from keras import ops

from dcn_keras.layers.common import (
    MASKED_LOGIT,
    ON_TENSORFLOW,
    Tensor,
    count_true,
    gather_positions,
    mask_logits,
    round_up,
)

QUESTION, PADDING = -1, -2
TEMPERATURE = 2.0
SMOOTHING_RADIUS = 6.0  # Tokens over which an answer's probability decays by a factor of e.
SELECTION_STEP = 8  # A selection's length is a multiple of this.


class TokenBudget(NamedTuple):
    """How many document tokens to select.

    Attributes:
        coverage: The fraction of the relevance to keep.
        min_tokens: The lower bound.
        max_tokens: The upper bound, before the length is rounded up.
        max_length: A static bound on the sequence length, for backends that need static shapes.
    """

    coverage: Tensor
    min_tokens: Tensor
    max_tokens: Tensor
    max_length: int | None


class Selection(NamedTuple):
    """The selected tokens: `indices` (B, t) into the sequence, and their `positions`."""

    indices: Tensor
    positions: Tensor


def compute_relevance(logits: Tensor, positions: Tensor) -> Tensor:
    """Returns each token's closeness to probable answers: (B, t).

    Args:
        logits: Start and end logits (B, 2, t).
        positions: (B, t), or (1, t) if all rows have the same ones.
    """
    logits = mask_logits(ops.stop_gradient(logits), positions[:, None, :] > 0)
    probabilities = ops.mean(ops.softmax(logits / TEMPERATURE), axis=1, keepdims=True)
    positions = ops.cast(positions, "float32")
    distances = ops.abs(positions[:, :, None] - positions[:, None, :])
    return ops.matmul(probabilities, ops.exp(distances * (-1 / SMOOTHING_RADIUS)))[:, 0]


def select_tokens(relevance: Tensor, positions: Tensor, budget: TokenBudget) -> Selection:
    """Selects the sentinel, the question and the most relevant document tokens, in that order.

    Each row gets its own length. It is rounded up with real tokens, not with padding.
    """
    is_word = positions > 0
    relevance = ops.where(is_word, relevance, 0.0)
    # Relevance is at most 1, so the sentinel has priority 4 and the question 3.
    priority = ops.where(is_word, relevance, 4 + ops.cast(positions, "float32"))
    priority = ops.where(ops.equal(positions, PADDING), -1.0, priority)
    indices = ops.top_k(priority, ops.shape(positions)[1])[1]

    relevance = gather_positions(relevance, indices)
    covered = ops.cumsum(relevance, axis=1) - relevance
    is_needed = covered < budget.coverage * ops.sum(relevance, axis=1, keepdims=True)
    fixed_count = count_true((positions == 0) | (positions == QUESTION))
    word_count = ops.maximum(
        count_true(is_needed) - fixed_count, ops.cast(budget.min_tokens, "int32")
    )
    word_count = ops.minimum(word_count, ops.cast(budget.max_tokens, "int32"))
    lengths = round_up(fixed_count + word_count, SELECTION_STEP)
    lengths = ops.minimum(lengths, count_true(positions != PADDING))

    indices = indices[:, : ops.max(lengths) if ON_TENSORFLOW else budget.max_length]
    is_selected = ops.arange(ops.shape(indices)[1], dtype="int32") < lengths
    return Selection(indices, ops.where(is_selected, gather_positions(positions, indices), PADDING))


def scatter_logits(logits: Tensor, positions: Tensor, length: Tensor) -> Tensor:
    """Puts logits (B, 2, t) in document order (B, 2, `length`), masking the dropped tokens."""
    is_at = ops.equal(positions[:, None, :], ops.arange(length, dtype="int32")[:, None])
    ranks = ops.arange(1, ops.shape(positions)[1] + 1, dtype="int32")
    indices = ops.max(ops.cast(is_at, "int32") * ranks, axis=2)  # 0 for a dropped token.
    padding = [[0, 0], [1, 0], [0, 0]]
    logits = ops.pad(ops.swapaxes(logits, 1, 2), padding, constant_values=MASKED_LOGIT)
    return ops.swapaxes(gather_positions(logits, indices), 1, 2)
