"""Section 2.1 of the paper: the document and question encoder."""

from typing import Any

import keras
from keras import ops

from dcn_keras.layers.bidirectional import BidirectionalLSTM
from dcn_keras.layers.characters import WORD_BYTES, CharacterEncoder
from dcn_keras.layers.common import Dense, Shape, Tensor, serializable, validate_choice
from dcn_keras.layers.lstm import LSTM
from dcn_keras.layers.sentinel import Sentinel
from dcn_keras.layers.word_matches import MATCH_FEATURE_COUNT, compute_match_features


class QuestionProjection(Dense):
    """Q = tanh(W Q' + b). W starts as the identity, so equal words match from the first step."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(units, activation="tanh", kernel_initializer="identity", **kwargs)


@serializable
class DocumentQuestionEncoder(keras.layers.Layer):
    """Frozen word vectors, one LSTM for both sides, and a sentinel for each.

    Called on `document_ids` (B, m) and `question_ids` (B, n), it returns a dict of
    `document` (B, m + 1, l) and `question` (B, n + 1, l). Once it is built, assign the
    vectors to `word_vectors`, a float16 table that is initialized with zeros.

    Args:
        vocabulary_size: The number of word vectors.
        embedding_size: The dimension of a word vector.
        hidden_size: l.
        dropout: The dropout rate on the word vectors.
        directions: 1, or 2 for DCN+'s bidirectional LSTM, of size l / 2 in each direction.
        character_size: The width of the character features that extend each word vector, or 0.
            With them, a call also takes `document_characters` (B, m, 16) and
            `question_characters` (B, n, 16), from `WordTokenizer(words, characters=True)`.
        word_dropout: The fraction of document words whose vector training replaces with zeros.
        word_matches: Whether `compute_match_features` extends each word vector too. This requires
            character features.
    """

    max_window = 4096  # An LSTM has no position limit; this bounds the memory of one input.

    def __init__(
        self,
        vocabulary_size: int,
        embedding_size: int = 300,
        hidden_size: int = 200,
        dropout: float = 0.0,
        directions: int = 1,
        character_size: int = 0,
        word_dropout: float = 0.0,
        word_matches: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"name": "encoder", **kwargs})
        self.vocabulary_size = vocabulary_size
        self.embedding_size = embedding_size
        self.hidden_size = hidden_size
        validate_choice("directions", directions, (1, 2))
        self.directions = directions
        self.character_size = character_size
        self.word_dropout = word_dropout
        if word_matches and not character_size:
            raise ValueError("`word_matches` requires a `character_size` above 0.")
        self.word_matches = word_matches
        dtype = self.dtype_policy
        lstm_class = LSTM if directions == 1 else BidirectionalLSTM
        self.lstm = lstm_class(hidden_size, dtype=dtype, name="lstm")
        if character_size:
            self.characters = CharacterEncoder(character_size, dtype=dtype, name="characters")
        if word_dropout:
            self.seed_generator = keras.random.SeedGenerator()
        self.document_sentinel = Sentinel(dtype=dtype, name="document_sentinel")
        self.question_sentinel = Sentinel(dtype=dtype, name="question_sentinel")
        self.question_projection = QuestionProjection(hidden_size, dtype=dtype, name="question")
        self.dropout = keras.layers.SpatialDropout1D(dropout, dtype=dtype)

    def build(self, document_ids_shape: Shape, question_ids_shape: Shape) -> None:
        """Creates the weights."""
        self.word_vectors = self.add_weight(
            shape=(self.vocabulary_size, self.embedding_size),
            initializer="zeros",
            dtype="float16",
            trainable=False,
            autocast=False,
            name="word_vectors",
        )
        if self.character_size:
            self.characters.build((None, None, WORD_BYTES))
        match_size = MATCH_FEATURE_COUNT if self.word_matches else 0
        self.lstm.build((None, None, self.embedding_size + self.character_size + match_size))
        for layer in (self.document_sentinel, self.question_sentinel, self.question_projection):
            layer.build((None, None, self.hidden_size))

    def call(
        self,
        document_ids: Tensor,
        question_ids: Tensor,
        document_characters: Tensor = None,
        question_characters: Tensor = None,
        training: bool = False,
    ) -> dict[str, Tensor]:
        """Returns D and Q."""

        def encode_words(
            ids: Tensor, characters: Tensor, matches: Tensor, word_dropout: float
        ) -> Tensor:
            words = ops.cast(ops.take(self.word_vectors, ids, axis=0), self.compute_dtype)
            if training and word_dropout:
                draws = keras.random.uniform(
                    ops.shape(ids), dtype="float32", seed=self.seed_generator
                )
                words *= ops.cast(draws >= word_dropout, words.dtype)[:, :, None]
            if self.character_size:
                words = ops.concatenate([words, self.characters(characters)], axis=2)
            words = self.dropout(words, training=training)
            if self.word_matches:
                words = ops.concatenate([words, ops.cast(matches, words.dtype)], axis=2)
            masks = [] if self.directions == 1 else [ops.not_equal(ids, 0)]
            return self.lstm(words, *masks, training=training)

        document_matches, question_matches = (
            compute_match_features(document_characters, question_characters)
            if self.word_matches
            else (None, None)
        )
        document = encode_words(
            document_ids, document_characters, document_matches, self.word_dropout
        )
        question = encode_words(question_ids, question_characters, question_matches, 0)
        document = self.document_sentinel(document)  # D
        question = self.question_sentinel(question)  # Q'
        return {"document": document, "question": self.question_projection(question)}

    def compute_output_shape(
        self, document_ids_shape: Shape, question_ids_shape: Shape
    ) -> dict[str, Shape]:
        """Returns the shapes of D and Q."""
        return get_encoding_shapes(document_ids_shape, question_ids_shape, self.hidden_size)

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments."""
        return super().get_config() | {
            "vocabulary_size": self.vocabulary_size,
            "embedding_size": self.embedding_size,
            "hidden_size": self.hidden_size,
            "dropout": self.dropout.rate,
            "directions": self.directions,
            "character_size": self.character_size,
            "word_dropout": self.word_dropout,
            "word_matches": self.word_matches,
        }


def get_encoding_shapes(
    document_ids_shape: Shape, question_ids_shape: Shape, width: int
) -> dict[str, Shape]:
    """Returns `get_encoding_shape` of `document` and of `question`."""
    return {
        "document": get_encoding_shape(document_ids_shape, width),
        "question": get_encoding_shape(question_ids_shape, width),
    }


def get_encoding_shape(ids_shape: Shape, width: int) -> Shape:
    """Returns the shape of the encoding of ids of `ids_shape`, which includes the sentinel."""
    batch_size, length = ids_shape
    return batch_size, None if length is None else length + 1, width
