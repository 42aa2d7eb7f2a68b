import keras
import numpy as np
import pytest
from small_models import (
    PIECE_TOKENIZER,
    TRANSFORMER_SIZES,
    create_cascade,
    create_joint_model,
    sample_inputs,
)

from dcn_keras import DynamicCoattentionNetwork, InputError, QuestionAnswerer
from dcn_keras.limits import MAX_QUESTION_TOKENS, WindowLimits


@pytest.mark.parametrize("create_model", [create_joint_model, create_cascade])
def test_keras_file_keeps_weights_limits_and_threshold(rng, tmp_path, create_model):
    model = create_model(window=70, max_answer_tokens=20, no_answer_threshold=0.25)
    model.save(tmp_path / "model.keras")
    loaded = QuestionAnswerer(
        keras.saving.load_model(tmp_path / "model.keras"), PIECE_TOKENIZER
    ).model
    assert (loaded.limits, loaded.no_answer_threshold) == (WindowLimits(70, 20), 0.25)
    inputs = sample_inputs(rng)
    np.testing.assert_array_equal(loaded(inputs)["scores"], model(inputs)["scores"])


def test_config_without_limits_gets_a_window_within_the_encoders_positions(joint):
    config = joint.model.get_config()
    for name in ("window", "max_answer_tokens", "no_answer_threshold"):
        del config[name]
    model = DynamicCoattentionNetwork.from_config(config)
    assert model.no_answer_threshold is None
    assert model.limits.window + MAX_QUESTION_TOKENS + 3 == TRANSFORMER_SIZES["max_positions"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 126}, "`window` must be at most 125 for this encoder; received 126"),
        ({"window": 60, "max_answer_tokens": 21}, "max_answer_tokens=21, window=60"),
        ({"max_answer_tokens": 15}, "an integer from 16"),
        ({"window": 100.0}, "window=100.0"),
        ({"no_answer_threshold": 1.5}, "from 0 to 1; received 1.5"),
    ],
)
def test_invalid_inference_setting_raises_input_error(options, message):
    with pytest.raises(InputError, match=message):
        create_joint_model(**options)


def test_answer_limit_only_rises_and_stops_at_the_encoders_maximum():
    model = create_joint_model(window=60, max_answer_tokens=20)
    for token_count, expected in [(17, (60, 20)), (30, (90, 30)), (500, (123, 41))]:
        model.raise_answer_limit(token_count)
        assert model.limits == WindowLimits(*expected)
