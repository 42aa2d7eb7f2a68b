"""The cascade: coattention selects the tokens, and the decoder's iterations the depth."""

from typing import Any

from keras import ops

from dcn_keras import layers
from dcn_keras.effort import Effort
from dcn_keras.layers.common import Tensor, serializable
from dcn_keras.models.base import QuestionAnsweringModel, create_inputs
from dcn_keras.models.loss import compute_cascade_loss


@serializable
class CascadeNetwork(QuestionAnsweringModel):
    """A functional model with the inputs and outputs of `DynamicCoattentionNetwork`.

    Args:
        encoder: A `SeparateEncoder`. It sets the sizes, the dropout rate and the dtype policy
            of the other layers.
        pool_size: Pieces in each maxout.
        max_iterations: The number of stages, each of which ends in one decoder iteration.
        **kwargs: `window`, `max_answer_tokens` and `no_answer_threshold`; see the base class.
    """

    distils_answerability = True
    max_microbatch_tokens = 4096

    def __init__(
        self, encoder: Any, pool_size: int = 4, max_iterations: int = 4, **kwargs: Any
    ) -> None:
        selector = layers.Selector(
            2 * encoder.hidden_size, dtype=encoder.dtype_policy, name="selector"
        )
        cascade = layers.CascadeDecoder(
            encoder.sizes,
            encoder.block_count,
            max_iterations,
            encoder.hidden_size,
            pool_size,
            encoder.dropout_rate,
            dtype=encoder.dtype_policy,
            name="cascade",
        )
        inputs = create_inputs()
        outputs = _apply_layers(encoder, selector, cascade, inputs)
        super().__init__(encoder, inputs=inputs, outputs=outputs, **{"name": "dcn", **kwargs})
        self.selector = selector
        self.cascade = cascade
        self.options = {"pool_size": pool_size, "max_iterations": max_iterations}

    def sample_gradients(self, positions: int) -> None:
        """Does nothing: the cascade's scorers are too small a part of its cost."""

    def compute_example_losses(
        self, inputs: dict[str, Tensor], labels: dict[str, Tensor], outputs: dict[str, Tensor]
    ) -> Tensor:
        """Returns `compute_cascade_loss` for each example."""
        return compute_cascade_loss(labels, outputs)

    def compute_outputs(self, inputs: dict[str, Tensor], effort: Effort) -> dict[str, Tensor]:
        """Returns the model's outputs at `effort`. A plain call uses the default effort."""
        effort = Effort(*(ops.convert_to_tensor(value, "float32") for value in effort))
        return _apply_layers(self.encoder, self.selector, self.cascade, inputs, effort=effort)

    def compute_attention(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Returns the selector's A^Q and A^D, as `Coattention.attend` does."""
        ids = inputs["document_ids"], inputs["question_ids"]
        encoded = self.encoder(*ids)
        arguments = self.selector.get_coattention_inputs(
            encoded["document"], encoded["question"], *ids
        )
        return self.selector.coattention.attend(*arguments)


def _apply_layers(
    encoder: Any, selector: Any, cascade: Any, inputs: dict[str, Tensor], **options: Any
) -> dict[str, Tensor]:
    ids = inputs["document_ids"], inputs["question_ids"]
    encoded = encoder(*ids)
    sides = encoded["document"], encoded["question"]
    selected = selector(*sides, *ids)
    masks = map(layers.SentinelMask(name="sentinel_mask"), ids)
    return cascade(*sides, selected["encoding"], selected["logits"], *masks, **options)
