"""The options of one prediction call."""

import dataclasses
import numbers

from dcn_keras.effort import DEFAULT_EFFORT, EFFORTS
from dcn_keras.errors import InputError
from dcn_keras.limits import MAX_TOP_K, validate_threshold

NEVER_ABSTAIN = 1.0


@dataclasses.dataclass(frozen=True)
class PredictionOptions:
    """Validated options.

    Attributes:
        top_k: The maximum number of answers for each question.
        no_answer_threshold: The model abstains where `no_answer_score` exceeds it. None selects
            the threshold that is stored in the model.
        effort: A key of `EFFORTS`. Only a cascade depends on it.
        max_answer_tokens: The maximum answer length, or None for the model's.
    """

    top_k: int = 1
    no_answer_threshold: float | None = None
    effort: str = DEFAULT_EFFORT
    max_answer_tokens: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.top_k, numbers.Integral) or not 1 <= self.top_k <= MAX_TOP_K:
            raise InputError(
                f"top_k must be an integer from 1 to {MAX_TOP_K}; received {self.top_k!r}."
            )
        validate_threshold(self.no_answer_threshold)
        length = self.max_answer_tokens
        if length is not None and not (isinstance(length, numbers.Integral) and length >= 1):
            raise InputError(f"max_answer_tokens must be a positive integer; received {length!r}.")
        if self.effort not in tuple(EFFORTS):
            raise InputError(
                f"effort must be one of {', '.join(EFFORTS)}; received {self.effort!r}."
            )
