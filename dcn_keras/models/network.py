"""The functional model from token ids to span scores."""

from typing import Any

import keras

from dcn_keras import layers
from dcn_keras.layers.common import Tensor, serializable, validate_choice
from dcn_keras.models.base import QuestionAnsweringModel, create_inputs
from dcn_keras.models.policy_gradient import compute_policy_loss, sample_spans


@serializable
class DynamicCoattentionNetwork(QuestionAnsweringModel):
    """The functional model. It has a built-in loss, so `compile` needs only an optimizer.

    Inputs are `document_ids` (B, m) and `question_ids` (B, n), padded at the end with 0. An
    encoder with character features adds `document_characters` and `question_characters`.
    Outputs are those of `DynamicPointingDecoder`, and labels those of `span_loss`.

    Args:
        encoder: A `DocumentQuestionEncoder` or a `JointEncoder`. It sets the hidden
            size, the dropout rate and the dtype policy of the other layers.
        pool_size: Pieces in each maxout.
        max_iterations: The decoder's maximum iteration count.
        scorer: `"hmn"` or `"mlp"`.
        attention: `"coattention"` or `"single"`.
        head: `"dcn"`, or `"linear"` to score the encoder's output directly.
        coattention_depth: 1, or 2 for DCN+'s deep residual coattention.
        policy_weight: The weight of DCN+'s self-critical policy gradient in the built-in loss.
        **kwargs: `window`, `max_answer_tokens` and `no_answer_threshold`; see the base class.
    """

    def __init__(
        self,
        encoder: keras.layers.Layer,
        pool_size: int = 16,
        max_iterations: int = 4,
        scorer: str = "hmn",
        attention: str = "coattention",
        head: str = "dcn",
        coattention_depth: int = 1,
        policy_weight: float = 0.0,
        **kwargs: Any,
    ) -> None:
        validate_choice("head", head, ("dcn", "linear"))
        size, dropout, dtype = encoder.hidden_size, encoder.dropout.rate, encoder.dtype_policy

        inputs = create_inputs(has_characters=bool(getattr(encoder, "character_size", 0)))
        document_mask = layers.SentinelMask(name="document_mask")(inputs["document_ids"])
        encoded = encoder(**inputs)
        if head == "linear":
            pointer = layers.LinearPointer(dtype=dtype, name="pointer")
            outputs = pointer(encoded.get("skip", encoded["document"]), document_mask)
        else:
            question_mask = layers.SentinelMask(name="question_mask")(inputs["question_ids"])
            coattention = layers.Coattention(
                attention, coattention_depth, dropout, dtype=dtype, name="coattention"
            )
            fusion = layers.Fusion(size, dropout, dtype=dtype, name="fusion")
            decoder = layers.DynamicPointingDecoder(
                size, pool_size, max_iterations, scorer, dropout, dtype=dtype, name="decoder"
            )
            document = encoded["document"]
            context = coattention(document, encoded["question"], document_mask, question_mask)
            encoding = fusion(document, context, document_mask)  # U
            if "skip" in encoded:
                encoding = keras.layers.Add(dtype=dtype, name="skip")([encoding, encoded["skip"]])
            outputs = decoder(encoding, document_mask)
        super().__init__(encoder, inputs=inputs, outputs=outputs, **{"name": "dcn", **kwargs})

        self.options = {
            "pool_size": pool_size,
            "max_iterations": max_iterations,
            "scorer": scorer,
            "attention": attention,
            "head": head,
            "coattention_depth": coattention_depth,
            "policy_weight": policy_weight,
        }
        if policy_weight:
            self.seed_generator = keras.random.SeedGenerator()
        self.sample_gradients(0)

    def compute_example_losses(
        self, inputs: dict[str, Tensor], labels: dict[str, Tensor], outputs: dict[str, Tensor]
    ) -> Tensor:
        """Returns each example's `span_loss`, mixed with the policy gradient's surrogate."""
        losses = super().compute_example_losses(inputs, labels, outputs)
        if weight := self.options["policy_weight"]:
            sampled_spans = sample_spans(outputs["scores"], self.seed_generator)
            losses += weight * compute_policy_loss(
                inputs["document_ids"], labels["span"], outputs, sampled_spans
            )
        return losses

    def sample_gradients(self, positions: int) -> None:
        """Makes training backpropagate through `positions` of each score vector, or 0 for all.

        The gradient stays unbiased. Call this before `compile`; it is not saved.
        """
        if self.options["head"] == "dcn":
            decoder = self.get_layer("decoder")
            for network in (decoder.start_network, decoder.end_network):
                network.gradient_positions = positions
        # Keeps training's activations near 1 GB. A coattention layer and its LSTMs store as much
        # as 36 maxout pieces.
        stored_iterations = 1 if positions else self.options["max_iterations"]
        piece_count = (
            36 * self.options["coattention_depth"] + stored_iterations * self.options["pool_size"]
        )
        self.max_microbatch_tokens = 86_000_000 // (self.encoder.hidden_size * piece_count)

    def compute_attention(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Returns the first layer's `Coattention.attend`, or two Nones for a linear head."""
        if self.options["head"] == "linear":
            return None, None
        ids = inputs["document_ids"], inputs["question_ids"]
        encoded, masks = self.encoder(**inputs), map(layers.SentinelMask(), ids)
        coattention = self.get_layer("coattention")
        return coattention.attend(encoded["document"], encoded["question"], *masks)
