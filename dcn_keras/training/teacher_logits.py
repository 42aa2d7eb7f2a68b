"""The input and the output of a teacher model."""

from typing import NamedTuple

import numpy as np

Excerpt = tuple[str, str]  # A question, and the part of its context that the teacher reads.


class TeacherLogits(NamedTuple):
    """A teacher's output for a batch of excerpts. The first token means no answer.

    Attributes:
        logits: The start and end logits (B, 2, tokens).
        is_context: Whether each token is part of the context (B, tokens).
        offsets: Each context token's start and exclusive end, in code points (B, tokens, 2).
    """

    logits: np.ndarray
    is_context: np.ndarray
    offsets: np.ndarray
