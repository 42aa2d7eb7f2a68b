"""The cascade's stages: transformer blocks on fewer and fewer tokens, with an early exit."""

import math
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from dcn_keras.effort import DEFAULT_EFFORT, EFFORTS, Effort
from dcn_keras.errors import InputError
from dcn_keras.layers import token_selection
from dcn_keras.layers.common import (
    ON_TENSORFLOW,
    Dense,
    Shape,
    Tensor,
    compute_answer_log_odds,
    gather_positions,
    round_up,
    serializable,
)
from dcn_keras.layers.decoder import (
    DecoderState,
    DynamicPointingDecoder,
    create_output_spec,
    find_pointers,
)
from dcn_keras.layers.token_selection import PADDING, QUESTION, TokenBudget
from dcn_keras.layers.transformer import TransformerStack

_MAX_STAGE_TOKENS = 160, 112, 80  # Of the document. The last applies to all further stages.
_MIN_TOKEN_FRACTION = 0.33  # Of those bounds, in training.


class CascadeState(NamedTuple):
    """The input of a stage.

    Attributes:
        features: The selected tokens (B, t, width).
        positions: Their positions (B, t); see `token_selection`.
        span: The document positions of the previous best start and end (B, 2).
        decoder: The state of the pointing decoder.
    """

    features: Tensor
    positions: Tensor
    span: Tensor
    decoder: DecoderState


class StageOutput(NamedTuple):
    """The next stage's input, logits (B, 2, m + 1), and whether each row exits (B,)."""

    state: CascadeState
    logits: Tensor
    exits: Tensor


@serializable
class CascadeDecoder(keras.layers.Layer):
    """Reads the question and the selected tokens together, one decoder iteration for each stage.

    Its outputs are those of `DynamicPointingDecoder`, with the selector as the first iteration.
    A token that a stage did not read has a masked score. Training takes every stage with a random
    token budget, so that one set of weights serves every effort. Calling the layer computes all
    stages for all rows; `inference.cascade_runner` calls the same methods and skips finished rows.

    Args:
        transformer: The sizes of the whole transformer, as for `JointEncoder`.
        first_block: The number of its blocks that the encoder has.
        stage_count: The number of stages among which the other blocks are divided.
        hidden_size: l.
        pool_size: p.
        dropout: Rate inside the transformer blocks and the scoring networks.
    """

    def __init__(
        self,
        transformer: dict[str, int],
        first_block: int = 2,
        stage_count: int = 4,
        hidden_size: int = 64,
        pool_size: int = 4,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        block_count = transformer["num_layers"] - first_block
        if not 1 <= stage_count <= block_count:
            raise InputError(
                f"A cascade's stage count (max_iterations) must be from 1 to {block_count}, the "
                f"number of transformer blocks after the encoder's; received {stage_count}."
            )
        self.supports_jit = not ON_TENSORFLOW  # On TensorFlow, shapes depend on the data.
        self.sizes = dict(transformer)
        self.first_block = first_block
        dtype = self.dtype_policy
        self.selector_output = Dense(
            transformer["width"],
            use_bias=False,
            kernel_initializer="zeros",
            dtype=dtype,
            name="selector_output",
        )
        # Later stages read fewer tokens, so they get the extra blocks.
        indices = np.array_split(np.arange(block_count)[::-1] + first_block, stage_count)
        self.stages = [
            _Stage(
                transformer, sorted(blocks), hidden_size, dropout, dtype=dtype, name=f"stage_{i}"
            )
            for i, blocks in enumerate(reversed(indices))
        ]
        self.decoder = DynamicPointingDecoder(
            hidden_size, pool_size, 1, dropout=dropout, dtype=dtype, name="decoder"
        )
        self.seed_generator = keras.random.SeedGenerator()

    def build(
        self, document_shape: Shape, question_shape: Shape, encoding_shape: tuple[int, ...]
    ) -> None:
        """Creates the weights."""
        self.selector_output.build(encoding_shape)
        self.decoder.build(encoding_shape)
        for stage in self.stages:
            stage.build(document_shape)

    def call(
        self,
        document: Tensor,
        question: Tensor,
        encoding: Tensor,
        logits: Tensor,
        document_mask: Tensor,
        question_mask: Tensor,
        effort: Effort | None = None,
        training: bool = False,
    ) -> dict[str, Tensor]:
        """Runs all stages on the outputs of a `SeparateEncoder` and a `Selector`."""
        effort = self._sample_effort() if training else effort or EFFORTS[DEFAULT_EFFORT]
        state = self.create_state(
            document, question, encoding, logits, document_mask, question_mask, effort=effort
        )
        is_running = document_mask[:, 0]
        scores, active = [logits], [is_running]
        for index in range(len(self.stages)):
            state, logits, exits = self.run_stage(
                index, state, effort, ops.shape(document)[1], question.shape[1], training
            )
            scores.append(ops.where(is_running[:, None, None], logits, scores[-1]))
            active.append(is_running)
            is_running = is_running & ~exits
        return {"scores": ops.stack(scores, axis=1), "active": ops.stack(active, axis=1)}

    def create_state(
        self,
        document: Tensor,
        question: Tensor,
        encoding: Tensor,
        logits: Tensor,
        document_mask: Tensor,
        question_mask: Tensor,
        *,
        effort: Effort,
    ) -> CascadeState:
        """Returns the first stage's input, from the arguments of `call`."""
        positions = ops.arange(ops.shape(document)[1], dtype="int32")[None, :]
        relevance = token_selection.compute_relevance(logits, positions)
        positions = ops.concatenate(
            [
                ops.where(document_mask, positions, PADDING),
                ops.where(question_mask, QUESTION, PADDING),
            ],
            axis=1,
        )
        relevance = ops.pad(relevance, [[0, 0], [0, ops.shape(question)[1]]])
        budget = _get_budget(0, effort, question.shape[1])
        indices, positions = token_selection.select_tokens(relevance, positions, budget)

        features = gather_positions(ops.concatenate([document, question], axis=1), indices)
        update = self.selector_output(gather_positions(encoding, ops.maximum(positions, 0)))
        span = find_pointers(logits)
        decoder_state = self.decoder.create_state(encoding, span)
        return CascadeState(features + update, positions, span, decoder_state)

    def run_stage(
        self,
        index: int,
        state: CascadeState,
        effort: Effort,
        document_length: Tensor,
        question_length: int | None = None,
        training: bool = False,
    ) -> StageOutput:
        """Runs the stage at `index`. The two lengths are padded ones, with the sentinel."""
        positions = state.positions
        features, encoding = self.stages[index](
            state.features, positions != PADDING, training=training
        )
        projections = self.decoder.project(encoding)
        logits, decoder_state = self.decoder.run_iteration(
            encoding, projections, positions >= 0, state.decoder, training=training
        )
        span = gather_positions(positions, find_pointers(logits))
        probability = ops.prod(ops.max(ops.softmax(logits[:, :, 1:]), axis=2), axis=1)
        log_odds = compute_answer_log_odds(logits)
        probability *= ops.sigmoid(log_odds)
        exits = ops.all(span == state.span, axis=1) & (probability > effort.exit_probability)
        exits = exits | (log_odds < effort.min_log_odds)
        document_logits = token_selection.scatter_logits(logits, positions, document_length)

        if index + 1 < len(self.stages):
            relevance = token_selection.compute_relevance(logits, positions)
            budget = _get_budget(index + 1, effort, question_length)
            indices, positions = token_selection.select_tokens(relevance, positions, budget)
            features = gather_positions(features, indices)
        next_state = CascadeState(features, positions, span, decoder_state)
        return StageOutput(next_state, document_logits, exits)

    def _sample_effort(self) -> Effort:
        """Draws token budgets, and no early exit."""
        uniform = keras.random.uniform((4,), dtype="float32", seed=self.seed_generator)
        first, later, min_tokens = (
            low * ops.exp(uniform[index] * math.log(high / low))
            for index, (low, high) in enumerate([(0.01, 0.3), (0.02, 0.3), (12, 80)])
        )
        # Most bounds are low: an untrained selector would otherwise keep every token.
        max_token_fraction = ops.exp((1 - uniform[3] ** 2) * math.log(_MIN_TOKEN_FRACTION))
        return Effort(1 - first, 1 - later, min_tokens, 2.0, -math.inf, 1.0, max_token_fraction)

    def compute_output_spec(self, document: Tensor, *_: Any, **__: Any) -> dict[str, Tensor]:
        """Returns the outputs' shapes and dtypes."""
        return create_output_spec(document.shape, len(self.stages) + 1)

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        scorer_config = self.decoder.start_network.get_config()
        return super().get_config() | {
            "transformer": dict(self.sizes),
            "first_block": self.first_block,
            "stage_count": len(self.stages),
            **{key: scorer_config[key] for key in ("hidden_size", "pool_size", "dropout")},
        }


class _Stage(keras.layers.Layer):
    """Transformer blocks, and a projection of their output to the decoder's U."""

    def __init__(
        self,
        sizes: dict[str, int],
        block_indices: list[int],
        hidden_size: int,
        dropout: float,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.transformer = TransformerStack(sizes, block_indices, dropout, dtype=self.dtype_policy)
        self.projection = Dense(2 * hidden_size, dtype=self.dtype_policy, name="projection")

    def build(self, features_shape: Shape) -> None:
        self.transformer.build(features_shape)
        self.projection.build(features_shape)

    def call(
        self, features: Tensor, is_present: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        # A training batch is padded to its longest selection; inference groups rows by length.
        pack = training and ON_TENSORFLOW
        features = self.transformer(features, is_present, training=training, pack=pack)
        return features, self.projection(features)


def _get_budget(stage: int, effort: Effort, question_length: int | None) -> TokenBudget:
    max_tokens = _MAX_STAGE_TOKENS[min(stage, len(_MAX_STAGE_TOKENS) - 1)]
    step = token_selection.SELECTION_STEP
    max_length = question_length and round_up(max_tokens + question_length + 1, step)
    coverage = effort.later_coverage if stage else effort.first_coverage
    return TokenBudget(
        coverage, effort.min_tokens, max_tokens * effort.max_token_fraction, max_length
    )
