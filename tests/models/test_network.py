import keras
import numpy as np
import pytest
from small_models import (
    LENGTHS,
    SPAN_LABELS,
    assert_close,
    create_dcn_plus_encoder,
    create_joint_encoder,
    create_lstm_encoder,
    randomize_weights,
    sample_inputs,
)
from support import assert_same_weights

from dcn_keras import DynamicCoattentionNetwork
from dcn_keras.models.train_step import SpanModel

DCN_PLUS_OPTIONS = {"coattention_depth": 2, "policy_weight": 1.0}


@pytest.mark.parametrize(
    ("create_encoder", "options"),
    [
        (lambda: create_lstm_encoder(dropout=0.1), {"max_iterations": 3}),
        (create_lstm_encoder, {"scorer": "mlp", "attention": "single"}),
        (lambda: create_joint_encoder(dtype="mixed_bfloat16"), {}),
        (create_joint_encoder, {"head": "linear"}),
        (lambda: create_dcn_plus_encoder(dropout=0.1, dtype="mixed_bfloat16"), DCN_PLUS_OPTIONS),
    ],
    ids=["paper", "ablations", "joint", "linear", "dcn_plus"],
)
def test_plain_fit_updates_every_weight_and_the_model_saves(rng, tmp_path, create_encoder, options):
    model = DynamicCoattentionNetwork(create_encoder(), 2, **{"max_iterations": 2} | options)
    inputs = sample_inputs(rng, has_characters=options is DCN_PLUS_OPTIONS)
    randomize_weights(model, rng, inputs)
    initial = {weight.path: np.array(weight) for weight in model.weights}
    model.compile(keras.optimizers.SGD(0.1))
    model.fit(inputs, SPAN_LABELS, verbose=0)

    unchanged = {w.path for w in model.weights if np.array_equal(w, initial[w.path])}
    frozen = {w.path for w in model.non_trainable_weights}
    assert frozen
    assert frozen <= unchanged
    # A bias that every position shares cannot change a softmax.
    unused = ("w3/bias", "linear/bias", "skip/bias")
    unused += ("question/", "projection/") if options.get("head") else ()
    assert not [path for path in unchanged - frozen if not any(name in path for name in unused)]

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(inputs)["scores"], model(inputs)["scores"])


@pytest.mark.parametrize("create_encoder", [create_lstm_encoder, create_joint_encoder])
def test_scores_do_not_depend_on_padding_or_other_rows(rng, create_encoder):
    inputs = sample_inputs(rng)
    model = randomize_weights(DynamicCoattentionNetwork(create_encoder(), 2, 4), rng, inputs)
    batched = model({name: np.pad(ids, [(0, 0), (0, 3)]) for name, ids in inputs.items()})
    for row in range(4):
        single = model({name: ids[row][ids[row] > 0][None] for name, ids in inputs.items()})
        assert_close(batched["scores"][row, ..., : LENGTHS[row]], single["scores"][0])


def test_microbatches_sum_to_the_keras_step_on_the_whole_batch(rng):
    def create_model():
        model = DynamicCoattentionNetwork(create_lstm_encoder(), 2, 2)
        model.compile(keras.optimizers.SGD(0.1))
        return randomize_weights(model, np.random.default_rng(1), inputs)

    inputs, sample_weights = sample_inputs(rng), rng.random(12)
    model, reference = create_model(), create_model()
    model.max_microbatch_tokens = 20
    reference.train_step = super(SpanModel, reference).train_step
    assert_close(
        *(m.train_on_batch(inputs, SPAN_LABELS, sample_weights) for m in (model, reference))
    )
    assert_same_weights(model, reference, 1e-5)
