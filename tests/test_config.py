import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from dcn_keras import Config, InputError
from dcn_keras.config import ModelConfig, TrainingConfig


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"pool_size": 0}, "pool_size must be at least 1; received 0"),
        ({"dropout": float("nan")}, "dropout must be from 0 to 0.95"),
        ({"learning_rate": float("inf")}, "learning_rate must be a finite number"),
        ({"scorer": "linear"}, "scorer must be one of hmn, mlp"),
        ({"encoder": "a", "embeddings": "b"}, "together"),
        ({"window": 90}, "three times max_answer_tokens; received window=90"),
        ({"epochs": "3"}, "epochs must be an integer; received '3'"),
        ({"batch_size": 2.5}, "batch_size must be an integer; received 2.5"),
        ({"epochs": True}, "epochs must be an integer; received True"),
        ({"dropout": False}, "dropout must be a finite number; received False"),
        ({"teacher": None}, "teacher must be a string; received None"),
        ({"epoch": 3}, "no setting `epoch`. Did you mean `epochs`"),
    ],
)
def test_invalid_setting_raises_input_error(overrides, message):
    with pytest.raises(InputError, match=message):
        Config.named("paper", **overrides)


def test_numpy_numbers_and_paths_become_json_values():
    config = Config(epochs=np.int64(3), dropout=np.float32(0.5), embeddings=Path("vectors.txt"))
    values = json.loads(json.dumps(dataclasses.asdict(config)))
    assert (values["epochs"], values["dropout"], values["embeddings"]) == (3, 0.5, "vectors.txt")
    assert pickle.loads(pickle.dumps(config)) == config


def test_config_has_the_disjoint_fields_of_both_types():
    model, training = dataclasses.asdict(ModelConfig()), dataclasses.asdict(TrainingConfig())
    assert not model.keys() & training.keys()
    assert dataclasses.asdict(Config()) == model | training


def test_fine_tuning_rejects_a_model_field():
    with pytest.raises(InputError, match="pool_size cannot be changed"):
        Config.for_fine_tuning(True, pool_size=3)
