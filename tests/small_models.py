"""Small layers and models with random weights, and inputs for them."""

import string

import keras
import numpy as np
from support import CHECKPOINTS

from dcn_keras import DynamicCoattentionNetwork, QuestionAnswerer, layers
from dcn_keras.effort import EFFORTS
from dcn_keras.models import CascadeNetwork
from dcn_keras.presets.checkpoint_vocabulary import CheckpointVocabulary
from dcn_keras.text import WordPieceTokenizer

HIDDEN_SIZE = 6
LENGTHS = np.array([9, 2, 5, 7, 9, 8, 3, 9, 6, 9, 4, 8])  # Including the sentinel.
SPELLINGS = "the", "The", "invented", "Inventor", "Zürich", "ZüRICH", "@", "`", "x" * 20, "서울"
MASK = np.arange(9) < LENGTHS[:, None]
SPAN_LABELS = {"span": np.ones((len(LENGTHS), 2), "int32")}

_CHARACTERS = string.ascii_lowercase + string.digits + "서울"
_WORDS = "cafe who where is how old built the in mill bridge school tower oslo lima ada . ? :"
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *_WORDS.split(), *_CHARACTERS]
PIECES += [f"##{character}" for character in _CHARACTERS]
PIECE_TOKENIZER = WordPieceTokenizer(PIECES, lowercase=True)
LAYOUT_TOKENIZER = WordPieceTokenizer(PIECES, lowercase=True, layout=True)
BYTE_PAIR_TOKENIZER = CheckpointVocabulary(CHECKPOINTS / "roberta").create_exact_tokenizer()
TRANSFORMER_SIZES = {
    "vocabulary_size": len(PIECES),
    "num_layers": 6,
    "num_heads": 2,
    "width": 16,
    "intermediate_width": 24,
    "max_positions": 256,
}

# Tests use these in place of the tuned values of `EFFORTS`.
TEST_EFFORTS = {
    name: EFFORTS[name]._replace(
        first_coverage=coverage,
        later_coverage=coverage,
        min_tokens=min_tokens,
        exit_probability=exit_probability,
        min_log_odds=-100.0,
        window_fraction=window_fraction,
    )
    for name, coverage, min_tokens, exit_probability, window_fraction in [
        ("low", 0.5, 8, 0.0, 0.0),
        ("medium", 0.8, 16, 0.1, 0.25),
        ("high", 0.99, 100, 1.0, 1.0),
    ]
}


def sample_normal(rng, *shape):
    return rng.standard_normal(shape).astype("float32")


def randomize_weights(layer, rng, *inputs):
    """Builds `layer` and replaces its weights, because an initial zero could hide a fault."""
    layer(*inputs)
    layer.set_weights([0.6 * sample_normal(rng, *weight.shape) for weight in layer.weights])
    return layer


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-4, rtol=1e-4)


def spell_words(words):
    return np.array([list(word.encode()[:16].ljust(16, b"\0")) for word in words], "int32")


def sample_inputs(rng, has_characters=False):
    """Returns model inputs whose documents have the mask `MASK`."""
    inputs = {
        "document_ids": (rng.integers(1, 20, MASK.shape) * MASK)[:, 1:].astype("int32"),
        "question_ids": (rng.integers(1, 20, MASK.shape) * MASK)[::-1, 1:5].astype("int32"),
    }
    for side in ("document", "question") if has_characters else ():
        ids = inputs[f"{side}_ids"]
        # Half of the words are from `SPELLINGS`, so that they match, and half are random bytes.
        spelled = spell_words(SPELLINGS)[rng.integers(len(SPELLINGS), size=ids.shape)]
        random_bytes = rng.integers(1, 256, spelled.shape, "int32")
        random_bytes *= np.arange(16) < rng.integers(1, 17, (*ids.shape, 1))
        words = np.where(rng.random((*ids.shape, 1)) < 0.5, spelled, random_bytes)
        inputs[f"{side}_characters"] = words * (ids > 0)[:, :, None]
    return inputs


def create_lstm_encoder(**options):
    return layers.DocumentQuestionEncoder(20, 5, HIDDEN_SIZE, **options)


def create_dcn_plus_encoder(**options):
    return create_lstm_encoder(
        directions=2, character_size=3, word_dropout=0.2, word_matches=True, **options
    )


def create_joint_encoder(**options):
    return layers.JointEncoder(TRANSFORMER_SIZES | {"num_layers": 1}, 2, 3, HIDDEN_SIZE, **options)


def create_joint_model(**options):
    keras.utils.set_random_seed(0)
    return DynamicCoattentionNetwork(create_joint_encoder(), 2, 2, **options)


def create_cascade(dtype="float32", dropout=0.0, **options):
    """Returns a cascade whose stages are similar enough that some rows exit at each of them."""
    encoder = layers.SeparateEncoder(TRANSFORMER_SIZES, 2, 3, 8, dropout, dtype=dtype)
    model = CascadeNetwork(encoder, 2, **{"window": 96, "max_answer_tokens": 16} | options)
    rng = np.random.default_rng(0)
    for weight in sorted(model.weights, key=lambda weight: weight.path):
        scale = weight.shape[0] ** -0.5 if weight.name.endswith("kernel") else 0.1
        if weight.name in ("words", "positions", "layouts"):
            scale = 1.0
        elif "/block_" in weight.path:
            scale *= 0.4
        elif "/w3/" in weight.path or "scorer/" in weight.path:
            scale *= 3
        weight.assign(scale * sample_normal(rng, *weight.shape) + (weight.name == "gamma"))
    for stage in model.cascade.stages:
        stage.projection.kernel.assign(model.cascade.stages[0].projection.kernel)
    return model


def create_cascade_answerer(**options):
    return QuestionAnswerer(create_cascade(**options), LAYOUT_TOKENIZER)
