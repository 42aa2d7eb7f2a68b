"""Section 2.3 of the paper: the dynamic pointing decoder, equations 5 to 8."""

from typing import Any, NamedTuple

import keras
from keras import ops

from dcn_keras.layers.common import (
    ON_TENSORFLOW,
    Shape,
    Tensor,
    count_true,
    gather_positions,
    mask_logits,
    round_up,
    serializable,
)
from dcn_keras.layers.highway_maxout import HighwayMaxoutNetwork


class DecoderState(NamedTuple):
    """u_s and u_e (B, 2l), and the LSTM's h and c (B, l)."""

    start: Tensor
    end: Tensor
    hidden: Tensor
    cell: Tensor


@serializable
class DynamicPointingDecoder(keras.layers.Layer):
    """Estimates the answer's start and end in turn, until neither changes.

    Called on `encoding` U (B, m + 1, 2l) and the boolean `document_mask`, it returns:

    - `scores` (B, max_iterations, 2, m + 1): float32 start and end logits. An example
      that has stopped repeats its last ones, so `scores[:, -1]` is always the result.
    - `active` (B, max_iterations): whether the example took that iteration.

    The pointers start at the first and the last word, and the end's network receives the
    new start. The sentinel is scored but never pointed at, so each iteration compares a
    real span with the absence of an answer.

    Args:
        hidden_size: l.
        pool_size: p.
        max_iterations: The maximum iteration count.
        scorer: `"hmn"` or `"mlp"`; see `HighwayMaxoutNetwork`.
        dropout: Rate inside the two scoring networks.
    """

    def __init__(
        self,
        hidden_size: int = 200,
        pool_size: int = 16,
        max_iterations: int = 4,
        scorer: str = "hmn",
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if max_iterations < 1:
            raise ValueError(f"`max_iterations` must be at least 1; received {max_iterations}.")
        self.supports_jit = not ON_TENSORFLOW  # On TensorFlow, shapes depend on the data.
        self.hidden_size = hidden_size
        self.max_iterations = max_iterations
        dtype = self.dtype_policy
        self.lstm = keras.layers.LSTMCell(hidden_size, dtype=dtype, name="lstm")
        self.start_network, self.end_network = (
            HighwayMaxoutNetwork(hidden_size, pool_size, scorer, dropout, dtype=dtype, name=name)
            for name in ("start", "end")
        )

    def build(self, encoding_shape: tuple[int, ...]) -> None:
        """Creates the weights."""
        span_width = 2 * encoding_shape[-1]
        self.lstm.build((None, span_width))
        for network in (self.start_network, self.end_network):
            network.build(encoding_shape, (None, self.hidden_size + span_width))

    def call(
        self, encoding: Tensor, document_mask: Tensor, training: bool = False
    ) -> dict[str, Tensor]:
        """Runs the iterations."""
        projections = self.project(encoding)
        last_word = count_true(document_mask) - 1
        pointers = ops.concatenate([ops.ones_like(last_word), last_word], axis=1)
        state = self.create_state(encoding, pointers)
        is_running = ops.ones((ops.shape(encoding)[0],), "bool")
        scores: list[Tensor] = []
        active: list[Tensor] = []
        for iteration in range(self.max_iterations):
            # Nearly every example takes two iterations, so skipping saves time only after them.
            rows = is_running if iteration >= 2 and ON_TENSORFLOW else None
            logits, state = self.run_iteration(
                encoding, projections, document_mask, state, rows, training
            )
            previous_pointers, pointers = pointers, find_pointers(logits)
            if scores:
                logits = ops.where(is_running[:, None, None], logits, scores[-1])
            scores.append(logits)
            active.append(is_running)
            is_running = is_running & ops.any(ops.not_equal(pointers, previous_pointers), axis=1)
        return {"scores": ops.stack(scores, axis=1), "active": ops.stack(active, axis=1)}

    def project(self, encoding: Tensor) -> list[Tensor]:
        """Returns the part of each scoring network that is the same in every iteration."""
        return [self.start_network.project(encoding), self.end_network.project(encoding)]

    def create_state(self, encoding: Tensor, pointers: Tensor) -> DecoderState:
        """Returns the initial state for the start and end `pointers` (B, 2)."""
        zeros = ops.zeros((ops.shape(encoding)[0], self.hidden_size), self.compute_dtype)
        span = gather_positions(encoding, pointers)
        return DecoderState(span[:, 0], span[:, 1], zeros, zeros)

    def run_iteration(
        self,
        encoding: Tensor,
        projections: list[Tensor],
        document_mask: Tensor,
        state: DecoderState,
        is_running: Tensor = None,
        training: bool = False,
    ) -> tuple[Tensor, DecoderState]:
        """Returns one iteration's logits (B, 2, m + 1) and the next state.

        If `is_running` is given, the results for the other rows are undefined.
        """
        span = [state.start, state.end]  # u_s, u_e
        hidden, (_, cell) = self.lstm(ops.concatenate(span, axis=1), [state.hidden, state.cell])
        logits = []
        for side, network in enumerate((self.start_network, self.end_network)):
            inputs = encoding, projections[side], ops.concatenate([hidden, *span], axis=1)
            if is_running is None:
                scores = network.score(*inputs, training)
            else:
                scores = _score_running_rows(network, inputs, is_running, training)
            logits.append(mask_logits(scores, document_mask))
            span[side] = gather_positions(encoding, find_pointers(logits[-1])[:, None])[:, 0]
        return ops.stack(logits, axis=1), DecoderState(span[0], span[1], hidden, cell)

    def compute_output_spec(self, encoding: Tensor, *_: Any, **__: Any) -> dict[str, Tensor]:
        """Returns the outputs' shapes and dtypes."""
        return create_output_spec(encoding.shape, self.max_iterations)

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        config = self.start_network.get_config() | super().get_config()
        return config | {"max_iterations": self.max_iterations}


def find_pointers(logits: Tensor) -> Tensor:
    """Returns the index of the best word along the last axis, never the sentinel's."""
    return ops.argmax(logits[..., 1:], axis=-1) + 1


def create_output_spec(encoding_shape: Shape, iteration_count: int) -> dict[str, Tensor]:
    """Returns symbolic `scores` and `active` for a document encoding of `encoding_shape`."""
    batch_size, length, _ = encoding_shape
    return {
        "scores": keras.KerasTensor((batch_size, iteration_count, 2, length), "float32"),
        "active": keras.KerasTensor((batch_size, iteration_count), "bool"),
    }


def _score_running_rows(
    network: HighwayMaxoutNetwork, inputs: tuple[Tensor, ...], is_running: Tensor, training: bool
) -> Tensor:
    """Scores only the running rows. The scores of the others are undefined."""
    # A few stopped rows are included, to round the row count up and to keep it above zero.
    running_count = ops.sum(ops.cast(is_running, "int32"))
    extra_count = round_up(ops.maximum(running_count, 1), 8) - running_count
    is_scored = is_running | (ops.cumsum(ops.cast(~is_running, "int32")) <= extra_count)
    rows = ops.nonzero(is_scored)[0]
    # The reshape makes the gradient dense before it is added to that of other iterations.
    encoding, projection, state = (
        ops.take(ops.reshape(tensor, ops.shape(tensor)), rows, axis=0) for tensor in inputs
    )
    scores = network.score(encoding, projection, state, training)
    return ops.take(scores, ops.cumsum(ops.cast(is_scored, "int32")) - 1, axis=0)
