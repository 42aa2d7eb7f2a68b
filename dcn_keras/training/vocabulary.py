"""The word vectors of a new model: random ones, or a file's for all words or only those in use."""

import itertools
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from dcn_keras.config import Config
from dcn_keras.data.records import Record
from dcn_keras.data.vectors import WordVectors, load_vectors
from dcn_keras.errors import InputError
from dcn_keras.text import WordTokenizer
from dcn_keras.text.offsets import encode_texts
from dcn_keras.text.words import normalize_words, split_words

_GLOVE_STDDEV = 0.4  # The standard deviation of a value in GloVe 840B.
_TEXTS_PER_CALL = 1000


def create_word_vectors(config: Config, records: Sequence[Record]) -> WordVectors | None:
    """Returns the vectors that `config` names, or None for a pretrained encoder."""
    if config.encoder:
        return None
    if config.embeddings != "random":
        return load_vectors(config.embeddings)
    if not records:
        raise InputError("Random word vectors require `data`, which provides their vocabulary.")
    words = sorted(_collect_words(records))
    shape = len(words) + WordTokenizer.RESERVED_IDS, config.embedding_size
    table = np.random.default_rng(config.seed).standard_normal(shape, np.float32) * _GLOVE_STDDEV
    table[: WordTokenizer.RESERVED_IDS] = 0
    return WordVectors(words, table.astype(np.float16))


def select_used_vectors(vectors: WordVectors, records: Sequence[Record]) -> WordVectors:
    """Returns the vectors of the words in `records`, on which a model gives the same outputs."""
    used_words = _collect_words(records) | {vectors.words[0]}  # A vocabulary cannot be empty.
    is_used = [word in used_words for word in vectors.words]
    rows = np.flatnonzero([True] * WordTokenizer.RESERVED_IDS + is_used)
    return WordVectors(list(itertools.compress(vectors.words, is_used)), vectors.table[rows])


def _collect_words(records: Sequence[Record]) -> set[str]:
    texts = list({text for record in records for text in (record.question, record.context)})
    words: set[bytes] = set()
    for first in range(0, len(texts), _TEXTS_PER_CALL):
        tokens = split_words(encode_texts(texts[first : first + _TEXTS_PER_CALL]))[0].values
        words.update(normalize_words(tf.unique(tokens).y).numpy())
    return {word.decode() for word in words} - {""}
