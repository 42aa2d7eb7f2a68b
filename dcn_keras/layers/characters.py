"""Encodes each word's spelling, which shows its case and tells unknown words apart."""

from typing import Any

import keras
from keras import ops

from dcn_keras.layers.common import Dense, Shape, Tensor, pool_maximum

WORD_BYTES = 16  # The encoder reads this much of each word's UTF-8, padded with zeros.
_BYTE_EMBEDDING_SIZE = 16
_FILTER_WIDTH = 5


class CharacterEncoder(keras.layers.Layer):
    """Maps bytes (B, t, `WORD_BYTES`) to (B, t, units): a convolution, and its maximum over a word.

    A word starts with a marker, so that a filter can detect an initial capital or a prefix.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.filters = Dense(units, dtype=self.dtype_policy, name="filters")

    def build(self, characters_shape: Shape) -> None:
        """Creates the weights."""
        self.embeddings = self.add_weight(
            shape=(256, _BYTE_EMBEDDING_SIZE),
            initializer=keras.initializers.RandomNormal(stddev=0.3),
            name="embeddings",
        )
        self.filters.build((None, _FILTER_WIDTH * _BYTE_EMBEDDING_SIZE))

    def call(self, characters: Tensor) -> Tensor:
        """Returns the features of each word."""
        batch_size, length, _ = ops.shape(characters)
        # 255 occurs in no UTF-8 text.
        marked = ops.pad(
            ops.reshape(characters, (-1, WORD_BYTES)), [[0, 0], [1, 0]], constant_values=255
        )
        position_count = WORD_BYTES + 2 - _FILTER_WIDTH
        ngrams = ops.stack([marked[:, i : i + position_count] for i in range(_FILTER_WIDTH)], 2)
        # A matrix product needs no kernel for each input shape, as a convolution op would.
        embedded = ops.take(self.embeddings, ngrams, axis=0)
        responses = self.filters(
            ops.reshape(embedded, (-1, position_count, _FILTER_WIDTH * _BYTE_EMBEDDING_SIZE))
        )
        return ops.reshape(ops.tanh(pool_maximum(responses)), (batch_size, length, self.units))
