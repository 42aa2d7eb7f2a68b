"""The forward pass of BERT, DistilBERT and RoBERTa, in fewer and larger ops than keras-nlp's."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from dcn_keras.layers.common import Shape, Tensor
from dcn_keras.layers.fused import Fused
from dcn_keras.layers.normalization import BERT_EPSILON, AddAndNormalize


class TransformerStack(keras.layers.Layer):
    """Consecutive transformer blocks: features (B, t, width) and a mask (B, t) to features.

    Args:
        sizes: Provides `num_heads`, `width` and `intermediate_width`. A pruned model also
            has `block_sizes`: the head count and the feed-forward width that each block keeps.
            An optional `epsilon` replaces BERT's in layer normalization.
        block_indices: Each block's index in the pretrained model, which is part of its name.
        dropout: Rate on the output of each attention and feed-forward network.
        use_xla: Whether training compiles the elementwise ops. A cascade has too many shapes.
    """

    def __init__(
        self,
        sizes: dict[str, int],
        block_indices: Sequence[int],
        dropout: float,
        use_xla: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"name": "transformer", **kwargs})
        self.width = sizes["width"]
        self.blocks = [
            _Block(sizes, index, dropout, use_xla, dtype=self.dtype_policy, name=f"block_{index}")
            for index in block_indices
        ]

    def build(self, features_shape: Shape) -> None:
        """Creates the weights."""
        for block in self.blocks:
            block.build((None, self.width))

    def call(
        self, features: Tensor, is_present: Tensor, training: bool = False, pack: bool = False
    ) -> Tensor:
        """Applies the blocks. No token attends to a position where `is_present` is false.

        With `pack`, only attention computes those positions, and their output is arbitrary.
        """
        # -1e4 is still finite in float16.
        attention_bias = ops.cast(ops.where(is_present, 0.0, -1e4), self.compute_dtype)
        x = ops.reshape(features, (-1, self.width))
        present_rows = packed_rows = None
        if pack:
            flat_mask = ops.reshape(ops.cast(is_present, "int32"), (-1,))
            present_rows = ops.nonzero(flat_mask)[0]
            packed_rows = ops.maximum(ops.cumsum(flat_mask) - 1, 0)
        x = _take_rows(x, present_rows)
        for block in self.blocks:
            x = block(x, attention_bias, present_rows, packed_rows, training=training)
        return ops.reshape(_take_rows(x, packed_rows), (*ops.shape(is_present), self.width))


class Transformer(TransformerStack):
    """A `TransformerStack` with BERT's embeddings, whose result `embed` returns.

    The word embeddings are frozen, so that words absent from the training data stay aligned.
    """

    def __init__(
        self,
        sizes: dict[str, int],
        block_count: int,
        dropout: float = 0.0,
        use_xla: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(sizes, range(block_count), dropout, use_xla, **kwargs)
        self.table_sizes = sizes["vocabulary_size"], sizes["max_positions"], 2
        self.norm = _create_norm(sizes, use_xla, dtype=self.dtype_policy, name="norm")

    def build(self, features_shape: Shape) -> None:
        """Creates the weights."""
        self.words, self.positions, self.segments = (
            self.add_weight(
                shape=(size, self.width),
                initializer="random_uniform",
                trainable=name != "words",
                autocast=False,
                name=name,
            )
            for name, size in zip(("words", "positions", "segments"), self.table_sizes, strict=True)
        )
        self.norm.build((None, self.width))
        super().build(features_shape)

    def embed(
        self, token_ids: Tensor, type_embeddings: Tensor, first_position: int, training: bool
    ) -> Tensor:
        """Returns the normalized sum of the word, position and given type embeddings."""
        batch_size, length = ops.shape(token_ids)
        words = ops.take(self.words, token_ids, axis=0)
        offsets = self.positions[first_position : first_position + length] + type_embeddings
        offsets = ops.broadcast_to(offsets, (batch_size, length, self.width))
        flat_shape = (-1, self.width)
        x = self.norm(
            ops.reshape(words, flat_shape), ops.reshape(offsets, flat_shape), training=training
        )
        return ops.reshape(x, (batch_size, length, self.width))


class _Block(keras.layers.Layer):
    """Self-attention and a feed-forward network over a flattened batch (B t, width)."""

    def __init__(
        self, sizes: dict[str, Any], index: int, dropout: float, use_xla: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        width, dtype = sizes["width"], self.dtype_policy
        self.use_xla = use_xla
        self.head_width = width // sizes["num_heads"]
        self.num_heads, intermediate_width = (
            sizes["block_sizes"][index]
            if "block_sizes" in sizes
            else (sizes["num_heads"], sizes["intermediate_width"])
        )
        self.query_key_value = keras.layers.Dense(
            3 * self.num_heads * self.head_width, dtype=dtype, name="query_key_value"
        )
        self.merge_heads = keras.layers.Dense(width, dtype=dtype, name="merge_heads")
        self.attention_norm = _create_norm(sizes, use_xla, dtype=dtype, name="attention_norm")
        self.expand = keras.layers.Dense(intermediate_width, dtype=dtype, name="expand")
        self.contract = keras.layers.Dense(width, dtype=dtype, name="contract")
        self.output_norm = _create_norm(sizes, use_xla, dtype=dtype, name="output_norm")
        self.dropout = keras.layers.Dropout(dropout, dtype=dtype) if dropout else None

    def build(self, x_shape: Shape) -> None:
        for layer in (self.query_key_value, self.attention_norm, self.expand):
            layer.build(x_shape)
        self.merge_heads.build((None, self.num_heads * self.head_width))
        self.contract.build((None, self.expand.units))
        self.output_norm.build(x_shape)

    def call(
        self,
        x: Tensor,
        attention_bias: Tensor,
        present_rows: Tensor = None,
        packed_rows: Tensor = None,
        training: bool = False,
    ) -> Tensor:
        """`present_rows` converts a padded batch to a packed `x`, and `packed_rows` back."""
        batch_size, length = ops.shape(attention_bias)
        head_width = self.head_width

        def apply_dropout(update: Tensor) -> Tensor:
            return self.dropout(update, training=True) if training and self.dropout else update

        def project(layer: keras.layers.Dense, inputs: Tensor) -> Tensor:
            if packed_rows is None or self.compute_dtype != "float32":
                return layer(inputs)
            # The reshape keeps TensorFlow from fusing product and bias. At BERT's width on AVX2,
            # oneDNN's fused kernel has under 60% of the plain product's speed.
            product = ops.reshape(ops.matmul(inputs, layer.kernel), (-1, 1, layer.units))
            return ops.reshape(product + layer.bias, (-1, layer.units))

        heads = _take_rows(project(self.query_key_value, x), packed_rows)
        heads = ops.reshape(heads, (batch_size, length, 3, self.num_heads, head_width))
        query, key, value = ops.unstack(ops.transpose(heads, (2, 0, 3, 1, 4)))
        scores = ops.matmul(query * head_width**-0.5, ops.swapaxes(key, 2, 3))
        weights = ops.softmax(scores + attention_bias[:, None, None, :])  # (B, heads, t, t)
        attended = ops.swapaxes(ops.matmul(weights, value), 1, 2)
        attended = ops.reshape(attended, (-1, self.num_heads * head_width))
        update = project(self.merge_heads, _take_rows(attended, present_rows))
        x = self.attention_norm(x, apply_dropout(update), training=training)

        hidden = _apply_gelu(project(self.expand, x), training=training and self.use_xla)
        return self.output_norm(x, apply_dropout(project(self.contract, hidden)), training=training)


def _take_rows(x: Tensor, rows: Tensor | None) -> Tensor:
    return x if rows is None else ops.take(x, rows, axis=0)


def _create_norm(sizes: dict[str, Any], use_xla: bool, **kwargs: Any) -> AddAndNormalize:
    return AddAndNormalize(use_xla, sizes.get("epsilon", BERT_EPSILON), **kwargs)


@Fused
def _apply_gelu(x: Tensor) -> Tensor:
    # BERT's exact form, in the pattern that TensorFlow fuses with the preceding matrix product.
    return (x * 0.5) * (1 + ops.erf(x * 0.5**0.5))
