"""The cascade's trade-off between speed and accuracy."""

from typing import Any, NamedTuple

DEFAULT_EFFORT = "medium"


class Effort(NamedTuple):
    """The settings of one `effort`. Each is a number or a scalar tensor.

    Attributes:
        first_coverage: The fraction of the smoothed answer probability that token selection
            keeps for the first stage.
        later_coverage: The same for the other stages.
        min_tokens: The minimum number of document tokens that a stage reads.
        exit_probability: A window exits once its span has not moved and is more probable than this.
        min_log_odds: It also exits once its log odds of containing an answer are below this.
        window_fraction: The fraction of a long context's windows that pass the selector, in
            addition to a fixed minimum.
        max_token_fraction: Multiplies each stage's upper bound on its document tokens.
    """

    first_coverage: Any
    later_coverage: Any
    min_tokens: Any
    exit_probability: Any
    min_log_odds: Any
    window_fraction: Any
    max_token_fraction: Any = 1.0


EFFORTS = {
    "low": Effort(0.75, 0.75, 16, 0.3, -3.0, 0.02),
    "medium": Effort(0.88, 0.88, 24, 0.6, -5.0, 0.1),
    "high": Effort(0.99, 0.99, 80, 1.0, -9.0, 0.3),
}
