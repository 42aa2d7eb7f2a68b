"""Section 2.3 of the paper: the highway maxout network, equations 9 to 12."""

from typing import Any

import keras
from keras import ops

from dcn_keras.layers.common import (
    ON_TENSORFLOW,
    Dense,
    Shape,
    Tensor,
    gather_positions,
    pool_maximum,
    serializable,
    validate_choice,
)
from dcn_keras.layers.sampled_gradient import attach_sampled_gradient, get_backend_variable


@serializable
class HighwayMaxoutNetwork(keras.layers.Layer):
    """Scores each position as the answer's start, or as its end.

    Called on `encoding` U (B, m + 1, 2l) and `state` [h_i; u_s; u_e] (B, 5l), it returns
    float32 scores (B, m + 1). The call has two steps, `project` and `score`, because
    the first is the same in every iteration of the decoder.

    Args:
        hidden_size: l.
        pool_size: p.
        scorer: `"hmn"`, or `"mlp"` for the ablation W3 relu(W1 [u_t; r] + b1) + b3.
        dropout: The dropout rate on the first hidden layer.
    """

    # The number of positions of each row that training backpropagates through, or 0 for all.
    gradient_positions = 0

    def __init__(
        self,
        hidden_size: int = 200,
        pool_size: int = 16,
        scorer: str = "hmn",
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        validate_choice("scorer", scorer, ("hmn", "mlp"))
        self.hidden_size = hidden_size
        self.pool_size = pool_size
        self.scorer = scorer
        piece_count = pool_size if scorer == "hmn" else 1
        width, dtype = piece_count * hidden_size, self.dtype_policy
        self.w_d = Dense(hidden_size, "tanh", use_bias=False, dtype=dtype, name="w_d")
        self.w1_u = Dense(width, use_bias=False, dtype=dtype, name="w1_u")
        self.w1_r = Dense(width, dtype=dtype, name="w1_r")
        if scorer == "hmn":
            self.w2 = Dense(width, dtype=dtype, name="w2")
        self.w3 = Dense(piece_count, dtype="float32", name="w3")
        self.dropout = keras.layers.SpatialDropout1D(dropout, dtype=dtype)

    def build(self, encoding_shape: Shape, state_shape: Shape) -> None:
        """Creates the weights."""
        self.w_d.build(state_shape)
        self.w1_u.build(encoding_shape)
        self.w1_r.build((None, self.hidden_size))
        if self.scorer == "hmn":
            self.w2.build((None, self.hidden_size))
        self.w3.build((None, self.hidden_size * (2 if self.scorer == "hmn" else 1)))

    def call(self, encoding: Tensor, state: Tensor, training: bool = False) -> Tensor:
        """Returns the scores."""
        return self.score(encoding, self.project(encoding), state, training)

    def project(self, encoding: Tensor) -> Tensor:
        """Returns the term of W1 [u_t; r] that depends on u_t: (B, m + 1, pl)."""
        return self.w1_u(encoding)

    def score(
        self, encoding: Tensor, projection: Tensor, state: Tensor, training: bool = False
    ) -> Tensor:
        """Returns the scores, given the `projection` that `project` returned for `encoding`."""
        r = self.w_d(state)[:, None, :]  # (B, 1, l)
        state_term = self.w1_r(r)
        dropout_mask = self.dropout(ops.ones_like(r), training=True) if training else None
        scores = self._apply_upper_layers(projection + state_term, dropout_mask)
        if not (training and self.gradient_positions and ON_TENSORFLOW):
            return scores

        def score_positions(positions: Tensor) -> Tensor:
            sampled_projection = self.project(gather_positions(encoding, positions))
            return self._apply_upper_layers(sampled_projection + state_term, dropout_mask)

        layers = [self.w1_u, self.w3, *([self.w2] if self.scorer == "hmn" else [])]
        weights = [
            get_backend_variable(weight) for layer in layers for weight in layer.trainable_weights
        ]
        return attach_sampled_gradient(
            scores, score_positions, [encoding, state_term, *weights], self.gradient_positions
        )

    def _apply_upper_layers(self, x: Tensor, dropout_mask: Tensor | None) -> Tensor:
        """Returns the scores for `x` = W1 [u_t; r] + b1."""
        m1 = self._apply_maxout(x) if self.scorer == "hmn" else ops.relu(x)  # (B, m + 1, l)
        m1 = m1 if dropout_mask is None else m1 * dropout_mask
        if self.scorer == "mlp":
            return self.w3(m1)[:, :, 0]
        m2 = self._apply_maxout(self.w2(m1))
        return ops.max(self.w3(ops.concatenate([m1, m2], axis=2)), axis=2)

    def _apply_maxout(self, pieces: Tensor) -> Tensor:
        """Returns the maximum of p pieces: (B, t, pl) to (B, t, l)."""
        batch_size, length, _ = ops.shape(pieces)
        maxima = pool_maximum(ops.reshape(pieces, (-1, self.pool_size, self.hidden_size)))
        return ops.reshape(maxima, (batch_size, length, self.hidden_size))

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        return super().get_config() | {
            "hidden_size": self.hidden_size,
            "pool_size": self.pool_size,
            "scorer": self.scorer,
            "dropout": self.dropout.rate,
        }
