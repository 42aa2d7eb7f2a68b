import subprocess
import sys

import keras
import numpy as np
import pytest

from dcn_keras import QuestionAnswerer
from dcn_keras.training.optimizer import Adam, Schedule


@pytest.mark.parametrize(
    "arguments",
    [
        {"learning_rate": Schedule(0.1, 2, 10)},
        {"learning_rate": 0.1, "schedule": Schedule(1, 2, 10)},
    ],
)
def test_adam_matches_keras(arguments):
    initial = np.random.default_rng(0).standard_normal(5).astype("float32")
    actual, expected = keras.Variable(initial), keras.Variable(initial)
    pairs = (
        (Adam.from_config(Adam(max_norm=1.0, **arguments).get_config()), actual),
        (keras.optimizers.Adam(Schedule(0.1, 2, 10), global_clipnorm=1.0), expected),
    )
    for _ in range(8):
        for optimizer, variable in pairs:
            optimizer.apply([2 * variable], [variable])
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_schedule_warms_up_and_decays_linearly():
    schedule = Schedule(0.1, 2, 10)
    assert [float(schedule(s)) for s in (0, 1, 6, 10)] == pytest.approx([0.05, 0.1, 0.05, 0])


@pytest.fixture(scope="module")
def paper_step(rows):
    """A model with the `paper` config's learning rates after one step, and its initial weights."""
    sizes = {"embedding_size": 8, "hidden_size": 8, "pool_size": 2, "max_iterations": 1}
    qa = QuestionAnswerer.from_config("paper", rows, embeddings="random", **sizes)
    initial = {weight.path: weight.numpy() for weight in qa.model.trainable_weights}
    qa.fit(rows, max_steps=1, verbose=0)
    return qa.model, initial


@pytest.mark.parametrize(("prefix", "learning_rate"), [("decoder/", 5e-5), ("fusion/", 1e-3)])
def test_paper_config_scales_decoder_learning_rate(paper_step, prefix, learning_rate):
    model, initial = paper_step
    weights = [weight for weight in model.trainable_weights if weight.path.startswith(prefix)]
    # The size of Adam's first update is its learning rate.
    update = max(np.abs(weight.numpy() - initial[weight.path]).max() for weight in weights)
    assert update == pytest.approx(learning_rate, 0.05)


@pytest.mark.parametrize("imports", ["dcn_keras.models, keras", "keras, dcn_keras"])
def test_keras_file_loads_with_its_optimizer_in_a_new_process(paper_step, tmp_path, imports):
    path = tmp_path / "model.keras"
    paper_step[0].save(path)
    program = (
        f"import sys, {imports}; optimizer = keras.saving.load_model(sys.argv[1]).optimizer; "
        "print(int(optimizer.iterations), optimizer.decoder_scale)"
    )
    result = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert result.stdout == "1 0.05\n", result.stderr
