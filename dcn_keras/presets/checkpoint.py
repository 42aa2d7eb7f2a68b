"""Converts a Hugging Face BERT, DistilBERT or RoBERTa checkpoint. Only data files are read."""

import contextlib
from collections.abc import Iterator
from typing import Any

from safetensors import SafetensorError

from dcn_keras.errors import InputError, UnsupportedCheckpointError, summarize_error
from dcn_keras.inference.predictor import SpanPredictor
from dcn_keras.layers import PairEncoder
from dcn_keras.layers.normalization import BERT_EPSILON
from dcn_keras.limits import MAX_QUESTION_TOKENS, MAX_WORD_TOKENS
from dcn_keras.models.span_head import SpanHeadNetwork
from dcn_keras.presets import hub
from dcn_keras.presets.checkpoint_vocabulary import CheckpointVocabulary
from dcn_keras.presets.checkpoint_weights import CheckpointWeights
from dcn_keras.presets.index import CORRUPTION_ERRORS
from dcn_keras.presets.pretrained import PretrainedTransformer
from dcn_keras.utils.atomic_io import StrPath

FAMILIES = "bert", "distilbert", "roberta"
# Each size's key in the config of BERT or RoBERTa, and in that of DistilBERT.
_SIZE_KEYS = {
    "vocabulary_size": ("vocab_size", "vocab_size"),
    "num_layers": ("num_hidden_layers", "n_layers"),
    "num_heads": ("num_attention_heads", "n_heads"),
    "width": ("hidden_size", "dim"),
    "intermediate_width": ("intermediate_size", "hidden_dim"),
    "max_positions": ("max_position_embeddings", "max_position_embeddings"),
}
_REQUIRED_SETTINGS = {
    "hidden_act": "gelu",
    "activation": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
}
# With a typical question this makes 384 tokens, the length that most checkpoints were trained on.
_WINDOW = 368
_MAX_ANSWER_TOKENS = 32
_MIN_POSITIONS = MAX_QUESTION_TOKENS + 3 * MAX_WORD_TOKENS + 4
_DROPOUT = 0.1


class Checkpoint:
    """A checkpoint's config, vocabulary and weights.

    Args:
        source: `hf://OWNER/NAME` or a directory.

    Raises:
        InputError: If it is of another architecture, incomplete or damaged.
    """

    def __init__(self, source: StrPath) -> None:
        self.source = source
        config = hub.read_config(source)
        with self._report_errors():
            self._config = _validate_config(config)
        directory, family = hub.download_files(source), self._config["model_type"]
        with self._report_errors():
            self._vocabulary = vocabulary = CheckpointVocabulary(directory)
            # RoBERTa numbers its positions from after the padding id.
            first_position = self._config.get("pad_token_id", 1) + 1 if family == "roberta" else 0
            self._weights = CheckpointWeights(
                directory, family, vocabulary.padding_id, first_position
            )
            self.transformer = PretrainedTransformer(
                self._get_sizes(),
                vocabulary.get_special_id("cls_token"),
                vocabulary.get_special_id("sep_token"),
                self._report_errors()(vocabulary.create_tokenizer),
                self._report_errors()(self._weights.read_weight),
            )

    def create_predictor(self, dtype: str) -> SpanPredictor:
        """Returns the model with its trained span head, under the Keras dtype policy `dtype`."""
        transformer = self.transformer
        with self._report_errors():
            if not self._weights.has_span_head:
                [architecture, *_] = self._config.get("architectures") or [self._weights.family]
                raise InputError(
                    f"it is a {architecture}, with no span head (qa_outputs). To train one, pass "
                    "it as `encoder`."
                )
            encoder = PairEncoder(
                transformer.sizes,
                transformer.start_id,
                transformer.separator_id,
                _DROPOUT,
                dtype=dtype,
            )
            window = min(_WINDOW, encoder.max_window)
            model = SpanHeadNetwork(
                encoder, window=window, max_answer_tokens=min(_MAX_ANSWER_TOKENS, window // 3)
            )
            transformer.copy_weights(model)
            model.get_layer("pointer").set_weights(self._weights.read_span_head())
            return SpanPredictor(model, self._vocabulary.create_exact_tokenizer())

    def _get_sizes(self) -> dict[str, Any]:
        is_distilbert = self._weights.family == "distilbert"
        sizes = {name: self._config[keys[is_distilbert]] for name, keys in _SIZE_KEYS.items()}
        sizes["max_positions"] -= self._weights.first_position
        if sizes["max_positions"] < _MIN_POSITIONS:
            raise UnsupportedCheckpointError(
                f"it must have at least {_MIN_POSITIONS} positions; found {sizes['max_positions']}."
            )
        if (token_count := len(self._vocabulary.tokens)) > sizes["vocabulary_size"]:
            raise InputError(
                f"its tokenizer has {token_count} tokens, but vocab_size is "
                f"{sizes['vocabulary_size']}."
            )
        if (epsilon := self._config.get("layer_norm_eps", BERT_EPSILON)) != BERT_EPSILON:
            sizes["epsilon"] = epsilon
        return sizes if self._vocabulary.merges is None else sizes | {"separator_count": 2}

    @contextlib.contextmanager
    def _report_errors(self) -> Iterator[None]:
        """Converts a failure to an InputError that names the checkpoint once."""
        prefix = f"Cannot load {self.source}: "
        try:
            yield
        except InputError as error:
            raise type(error)(prefix + str(error).removeprefix(prefix)) from error
        except (*CORRUPTION_ERRORS, AttributeError, RuntimeError, SafetensorError) as error:
            reason = f"{type(error).__name__}: {summarize_error(error)}"
            raise InputError(f"{prefix}it is damaged ({reason}).") from error


def _validate_config(config: dict[str, Any] | None) -> dict[str, Any]:
    if config is None:
        raise InputError(f"it has no {hub.CONFIG_NAME} with a model_type.")
    if config["model_type"] not in FAMILIES:
        architectures = "".join(f" ({name})" for name in config.get("architectures") or ())
        raise UnsupportedCheckpointError(
            f"its architecture must be one of {', '.join(FAMILIES)}; found "
            f"{config['model_type']}{architectures}."
        )
    for name, expected in _REQUIRED_SETTINGS.items():
        if config.get(name, expected) != expected:
            raise UnsupportedCheckpointError(
                f"its {name} must be {expected}; found {config[name]}."
            )
    return config
