"""Converts a keras-nlp BERT preset to this package's layers, by weight name."""

import functools
import re
from typing import Any

import numpy as np

from dcn_keras.errors import InputError, summarize_error
from dcn_keras.presets.pretrained import PretrainedTransformer
from dcn_keras.text import WordPieceTokenizer

# Each sublayer of a transformer block, and the keras-nlp sublayers that are concatenated into it.
_BLOCK_SOURCES = {
    "query_key_value": [f"self_attention_layer/{name}" for name in ("query", "key", "value")],
    "merge_heads": ["self_attention_layer/attention_output"],
    "attention_norm": ["self_attention_layer_norm"],
    "expand": ["feedforward_intermediate_dense"],
    "contract": ["feedforward_output_dense"],
    "output_norm": ["feedforward_layer_norm"],
}
_EMBEDDING_SOURCES = {
    "words": "token_embedding/embeddings",
    "positions": "position_embedding/embeddings",
    "segments": "segment_embedding/embeddings",
    "norm/gamma": "embeddings_layer_norm/gamma",
    "norm/beta": "embeddings_layer_norm/beta",
}


def load_bert(preset: str) -> PretrainedTransformer:
    """Loads the preset's keras-nlp `BertBackbone` and `BertTokenizer`."""
    import keras_nlp

    try:
        backbone = keras_nlp.models.BertBackbone.from_preset(preset, dtype="float32")
        tokenizer = keras_nlp.models.BertTokenizer.from_preset(preset)
    except Exception as error:  # Each hub's client has its own exceptions.
        reason = summarize_error(error)
        raise InputError(f"Cannot load {preset} as a BERT preset: {reason}") from error
    return convert_bert(backbone, tokenizer)


def convert_bert(backbone: Any, tokenizer: Any) -> PretrainedTransformer:
    """Converts a keras-nlp `BertBackbone` and its `BertTokenizer`."""
    vocabulary = list(tokenizer.get_vocabulary())
    sizes = {
        "vocabulary_size": backbone.vocabulary_size,
        "num_layers": backbone.num_layers,
        "num_heads": backbone.num_heads,
        "width": backbone.hidden_dim,
        "intermediate_width": backbone.intermediate_dim,
        "max_positions": backbone.max_sequence_length,
    }
    sources = {weight.path: weight for weight in backbone.weights}

    def read_weight(name: str, shape: tuple[int, ...]) -> np.ndarray:
        if match := re.fullmatch(r"block_(\d+)/(\w+)/(\w+)", name):
            index, sublayer, variable = match.groups()
            paths = [f"transformer_layer_{index}/{s}/{variable}" for s in _BLOCK_SOURCES[sublayer]]
            # keras-nlp keeps a separate axis for the attention heads.
            parts = [np.reshape(sources[path].numpy(), (*shape[:-1], -1)) for path in paths]
            return np.concatenate(parts, axis=-1)
        return sources[_EMBEDDING_SOURCES[name]].numpy()[: shape[0]]

    return PretrainedTransformer(
        sizes,
        vocabulary.index("[CLS]"),
        vocabulary.index("[SEP]"),
        functools.partial(WordPieceTokenizer, vocabulary, tokenizer.lowercase),
        read_weight,
    )
