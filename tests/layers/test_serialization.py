import inspect
import json

import keras
import pytest
from small_models import TRANSFORMER_SIZES

from dcn_keras import layers

_ENCODER_ARGUMENTS = {"transformer": TRANSFORMER_SIZES, "start_id": 2, "separator_id": 3}
_SCORER_ARGUMENTS = {"hidden_size": 7, "pool_size": 3, "dropout": 0.2}
# A value other than the default for every constructor argument. Depth 2 has only one `attention`.
ARGUMENTS = {
    "CascadeDecoder": _SCORER_ARGUMENTS
    | {"transformer": TRANSFORMER_SIZES, "first_block": 3, "stage_count": 2},
    "Coattention": {"attention": "coattention", "depth": 2, "dropout": 0.2},
    "DocumentQuestionEncoder": {
        "vocabulary_size": 9,
        "embedding_size": 4,
        "hidden_size": 8,
        "dropout": 0.2,
        "directions": 2,
        "character_size": 3,
        "word_dropout": 0.1,
        "word_matches": True,
    },
    "DynamicPointingDecoder": _SCORER_ARGUMENTS | {"max_iterations": 2, "scorer": "mlp"},
    "Fusion": {"hidden_size": 7, "dropout": 0.2},
    "HighwayMaxoutNetwork": _SCORER_ARGUMENTS | {"scorer": "mlp"},
    "JointEncoder": _ENCODER_ARGUMENTS | {"hidden_size": 7, "dropout": 0.2},
    "PairEncoder": _ENCODER_ARGUMENTS | {"dropout": 0.2},
    "Selector": {"size": 7},
    "SeparateEncoder": _ENCODER_ARGUMENTS | {"hidden_size": 7, "dropout": 0.2},
}


@pytest.mark.parametrize(
    ("class_name", "overrides"),
    [
        *((class_name, {}) for class_name in layers.__all__),
        ("Coattention", {"attention": "single", "depth": 1}),
    ],
)
def test_config_round_trip_keeps_every_constructor_argument(class_name, overrides):
    layer_class, arguments = getattr(layers, class_name), ARGUMENTS.get(class_name, {}) | overrides
    if "__init__" in vars(layer_class):
        parameters = inspect.signature(layer_class.__init__).parameters
        assert arguments.keys() == parameters.keys() - {"self", "kwargs"}
    layer = layer_class(**arguments, name="custom", dtype="mixed_float16")
    restored = keras.layers.deserialize(json.loads(json.dumps(keras.layers.serialize(layer))))
    assert type(restored) is layer_class
    assert (restored.name, restored.compute_dtype) == ("custom", "float16")
    assert {name: restored.get_config().get(name) for name in arguments} == arguments
