"""The architecture of a Hugging Face question-answering checkpoint."""

from collections.abc import Mapping
from typing import Any

from dcn_keras.layers.common import serializable
from dcn_keras.models.network import DynamicCoattentionNetwork


@serializable
class SpanHeadNetwork(DynamicCoattentionNetwork):
    """A linear head on a transformer's own output. Its spans are ranked by their raw logits.

    Args:
        encoder: A `PairEncoder`.
        **kwargs: `window`, `max_answer_tokens` and `no_answer_threshold`; see the base class.
    """

    uses_raw_logits = True
    # Gives the transformer 3e-5, the usual learning rate at BERT's width.
    fine_tuning_overrides: Mapping[str, Any] = {"pretrained_scale": 0.1}

    def __init__(self, encoder: Any, **kwargs: Any) -> None:
        kwargs["head"] = "linear"
        super().__init__(encoder, **kwargs)
