"""The cascade's selector: the paper's coattention with a convolutional fusion."""

from typing import Any

import keras
from keras import ops

from dcn_keras.layers.coattention import Coattention
from dcn_keras.layers.common import Dense, Shape, Tensor, mask_logits, serializable
from dcn_keras.layers.encoder import QuestionProjection
from dcn_keras.layers.layout import LAYOUT_STRIDE
from dcn_keras.layers.normalization import AddAndNormalize
from dcn_keras.layers.sentinel import get_sentinel_mask

_BLOCK_COUNT = 3
_KERNEL_SIZE = 15


@serializable
class Selector(keras.layers.Layer):
    """Scores every document token as the answer's start and end, at a low cost.

    Called on the two encodings of a `SeparateEncoder` and the ids that they came from, it returns
    a dict of `encoding` U (B, m + 1, size) and float32 `logits` (B, 2, m + 1).

    Args:
        size: The width of the coattention and of U.
    """

    def __init__(self, size: int = 128, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size
        dtype = self.dtype_policy
        self.projection = Dense(size, "tanh", dtype=dtype, name="projection")
        self.question_projection = QuestionProjection(size, dtype=dtype, name="question")
        self.coattention = Coattention(dtype=dtype, name="coattention")
        self.fusion_input = Dense(size, dtype=dtype, name="fusion_input")
        self.blocks = [
            _ConvolutionBlock(size, dtype=dtype, name=f"convolution_{index}")
            for index in range(_BLOCK_COUNT)
        ]
        self.word_scorer = Dense(2, dtype="float32", name="word_scorer")
        self.sentinel_scorer = Dense(2, dtype="float32", name="sentinel_scorer")

    def build(self, document_shape: Shape) -> None:
        """Creates the weights."""
        self.projection.build(document_shape)
        self.fusion_input.build((None, 4 * self.size))
        self.match_embedding = self.add_weight(
            shape=(self.size,), initializer="random_normal", name="match_embedding"
        )
        scorers = self.word_scorer, self.sentinel_scorer
        sublayers: list[Any] = [self.question_projection, *self.blocks, *scorers]
        for layer in sublayers:
            layer.build((None, None, self.size))

    def call(
        self,
        document: Tensor,
        question: Tensor,
        document_ids: Tensor,
        question_ids: Tensor,
        training: bool = False,
    ) -> dict[str, Tensor]:
        """Returns U and the logits."""
        inputs = self.get_coattention_inputs(document, question, document_ids, question_ids)
        d, _, document_mask, _ = inputs
        context = self.coattention(*inputs)  # C^D: (B, m + 1, 2 size)
        features = ops.concatenate([d, context, d * context[:, :, : self.size]], axis=2)

        matches = ops.equal(
            document_ids[:, :, None] % LAYOUT_STRIDE, question_ids[:, None, :] % LAYOUT_STRIDE
        )
        is_in_question = ops.pad(ops.cast(ops.any(matches, axis=2), d.dtype), [[0, 0], [1, 0]])
        encoding = self.fusion_input(features) + is_in_question[:, :, None] * self.match_embedding
        for block in self.blocks:
            encoding = block(encoding, document_mask, training=training)

        pooled = ops.max(mask_logits(encoding, document_mask[:, :, None]), axis=1, keepdims=True)
        logits = ops.concatenate(
            [self.sentinel_scorer(pooled), self.word_scorer(encoding)[:, 1:]], axis=1
        )
        logits = mask_logits(ops.swapaxes(logits, 1, 2), document_mask[:, None, :])
        return {"encoding": encoding, "logits": logits}

    def get_coattention_inputs(
        self, document: Tensor, question: Tensor, document_ids: Tensor, question_ids: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Returns D, Q and their masks."""
        d, q = self.projection(document), self.question_projection(self.projection(question))
        return d, q, get_sentinel_mask(document_ids), get_sentinel_mask(question_ids)

    def compute_output_spec(self, document: Tensor, *_: Any, **__: Any) -> dict[str, Tensor]:
        """Returns the outputs' shapes and dtypes."""
        batch_size, length, _ = document.shape
        return {
            "encoding": keras.KerasTensor((batch_size, length, self.size), self.compute_dtype),
            "logits": keras.KerasTensor((batch_size, 2, length), "float32"),
        }

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        return super().get_config() | {"size": self.size}


class _ConvolutionBlock(keras.layers.Layer):
    """A depthwise convolution over positions and a feed-forward network, with a residual."""

    def __init__(self, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        dtype = self.dtype_policy
        self.depthwise = keras.layers.DepthwiseConv1D(
            _KERNEL_SIZE,
            padding="same",
            data_format="channels_last",
            use_bias=False,
            depthwise_initializer=keras.initializers.RandomNormal(stddev=0.15),
            dtype=dtype,
            name="depthwise",
        )
        self.expand = keras.layers.Dense(2 * size, "relu", dtype=dtype, name="expand")
        self.contract = keras.layers.Dense(size, dtype=dtype, name="contract")
        self.norm = AddAndNormalize(dtype=dtype, name="norm")

    def build(self, x_shape: Shape) -> None:
        for layer in (self.depthwise, self.expand, self.norm):
            layer.build(x_shape)
        self.contract.build((None, self.expand.units))

    def call(self, x: Tensor, is_present: Tensor, training: bool = False) -> Tensor:
        shape, flat_shape = ops.shape(x), (-1, self.contract.units)
        mixed = x + self.depthwise(x * ops.cast(is_present, x.dtype)[:, :, None])
        update = self.contract(self.expand(ops.reshape(mixed, flat_shape)))
        return ops.reshape(self.norm(ops.reshape(x, flat_shape), update, training=training), shape)
