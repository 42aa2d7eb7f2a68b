"""Limits on the size of inputs and answers."""

import dataclasses
import numbers

from dcn_keras.errors import InputError

MAX_QUESTION_TOKENS = 128
MAX_TEXT_BYTES = 4_000_000
MAX_TOP_K = 100
# A longer word keeps only its first tokens, so that any word fits in an answer.
MAX_WORD_TOKENS = 16


@dataclasses.dataclass(frozen=True)
class WindowLimits:
    """How a model reads a context.

    Attributes:
        window: The maximum number of context tokens in one model input.
        max_answer_tokens: The maximum answer length. Windows overlap by twice this.
    """

    window: int
    max_answer_tokens: int

    def __post_init__(self) -> None:
        is_integer = all(isinstance(n, numbers.Integral) for n in dataclasses.astuple(self))
        if not is_integer or not MAX_WORD_TOKENS <= self.max_answer_tokens <= self.window // 3:
            raise InputError(
                f"`max_answer_tokens` must be an integer from {MAX_WORD_TOKENS} to a third of "
                f"`window`; received max_answer_tokens={self.max_answer_tokens!r}, "
                f"window={self.window!r}."
            )


def validate_threshold(threshold: float | None) -> None:
    """Raises an InputError unless `threshold` is None or a probability."""
    if threshold is not None and not (isinstance(threshold, numbers.Real) and 0 <= threshold <= 1):
        raise InputError(f"no_answer_threshold must be from 0 to 1; received {threshold!r}.")
