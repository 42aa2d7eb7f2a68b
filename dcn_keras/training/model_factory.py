"""Creates an untrained model from a config."""

from typing import Any

import keras

from dcn_keras.config import Config, ModelConfig
from dcn_keras.data.vectors import WordVectors
from dcn_keras.errors import InputError
from dcn_keras.inference.predictor import SpanPredictor
from dcn_keras.layers import DocumentQuestionEncoder, JointEncoder, SeparateEncoder
from dcn_keras.models.base import QuestionAnsweringModel
from dcn_keras.models.cascade import CascadeNetwork
from dcn_keras.models.network import DynamicCoattentionNetwork
from dcn_keras.models.precision import resolve_policy
from dcn_keras.presets import bert, hub
from dcn_keras.presets.checkpoint import Checkpoint
from dcn_keras.text import WordTokenizer


def create_predictor(config: Config, vectors: WordVectors | None = None) -> SpanPredictor:
    """Seeds Keras and creates a model. A config without an `encoder` requires `vectors`."""
    keras.utils.set_random_seed(config.seed)
    options: dict[str, Any] = {
        "hidden_size": config.hidden_size,
        "dropout": config.dropout,
        "dtype": resolve_policy(config.precision),
    }
    if config.encoder:
        return _create_pretrained_predictor(config, options)
    if vectors is None:
        raise ValueError("`vectors` is required for a config without an `encoder`.")
    return _create_lstm_predictor(config, vectors, options)


def _create_pretrained_predictor(config: ModelConfig, options: dict[str, Any]) -> SpanPredictor:
    is_checkpoint = hub.read_config(config.encoder) is not None
    pretrained = (
        Checkpoint(config.encoder).transformer if is_checkpoint else bert.load_bert(config.encoder)
    )
    encoder_class = SeparateEncoder if config.head == "cascade" else JointEncoder
    encoder, tokenizer = pretrained.create_encoder(encoder_class, **options)
    model = _create_model(config, encoder)
    pretrained.copy_weights(model)
    return SpanPredictor(model, tokenizer)


def _create_lstm_predictor(
    config: ModelConfig, vectors: WordVectors, options: dict[str, Any]
) -> SpanPredictor:
    words, table = vectors
    encoder = DocumentQuestionEncoder(
        vocabulary_size=len(table),
        embedding_size=table.shape[1],
        directions=config.directions,
        character_size=config.character_size,
        word_dropout=config.word_dropout,
        word_matches=bool(config.word_matches),
        **options,
    )
    encoder.build((None, None), (None, None))
    encoder.word_vectors.assign(table)
    tokenizer = WordTokenizer(words, characters=bool(config.character_size))
    return SpanPredictor(_create_model(config, encoder), tokenizer)


def _create_model(config: ModelConfig, encoder: Any) -> QuestionAnsweringModel:
    window = min(config.window, encoder.max_window)
    if window < 3 * config.max_answer_tokens:
        raise InputError(
            f"max_answer_tokens must be at most {window // 3} for this encoder; "
            f"received {config.max_answer_tokens}."
        )
    limits: dict[str, Any] = {"window": window, "max_answer_tokens": config.max_answer_tokens}
    if config.head == "cascade":
        return CascadeNetwork(encoder, config.pool_size, config.max_iterations, **limits)
    return DynamicCoattentionNetwork(
        encoder,
        pool_size=config.pool_size,
        max_iterations=config.max_iterations,
        scorer=config.scorer,
        attention=config.attention,
        head=config.head,
        coattention_depth=config.coattention_depth,
        policy_weight=config.policy_weight,
        **limits,
    )
