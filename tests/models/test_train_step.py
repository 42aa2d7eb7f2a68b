import keras
import numpy as np
import pytest
import tensorflow as tf
from support import assert_same_weights

from dcn_keras import QuestionAnswerer
from dcn_keras.training.strategy import make_strategy


def test_two_replicas_give_the_weights_of_one(rows):
    def train(strategy, gradient_positions):
        with strategy.scope():
            qa = QuestionAnswerer.from_config("tiny", rows, gradient_positions=gradient_positions)
        # max_norm is low enough to apply. Batches split 3 + 2, and the last one 1 + 0.
        options = {"batch_size": 5, "max_norm": 0.05, "averaging": 0.5, "learning_rate": 1e-3}
        qa.fit(rows[:16], epochs=1, verbose=0, **options)
        return qa.model

    assert make_strategy().num_replicas_in_sync == 2
    # A sample that includes every position is exact.
    assert_same_weights(train(tf.distribute.get_strategy(), 0), train(make_strategy(), 512), 1e-4)


def test_compiled_loss_and_metric_get_the_exact_mean(rows):
    def last_start_loss(span, scores):
        return keras.losses.sparse_categorical_crossentropy(span, scores[:, -1, 0], True)

    def train(strategy, max_microbatch_tokens):
        with strategy.scope():
            qa = QuestionAnswerer.from_config("tiny", rows, head="linear")
            loss = {"scores": last_start_loss}
            qa.model.compile(keras.optimizers.SGD(0.1), loss=loss, metrics=loss, jit_compile=False)
        qa.model.max_microbatch_tokens = max_microbatch_tokens
        batches = qa.batches(rows[:8], batch_size=7)  # Two replicas get 4 + 3 rows, and 1 + 0.
        data = batches.dataset().map(
            lambda x, y: (x, dict.fromkeys(("active", "scores"), y["span"][:, 0]))
        )
        logs = qa.model.fit(data, steps_per_epoch=2, shuffle=False, verbose=0).history
        assert logs["scores_last_start_loss"] == pytest.approx(logs["loss"], rel=1e-4)
        return qa.model

    expected = train(tf.distribute.get_strategy(), 10_000)
    assert_same_weights(expected, train(make_strategy(), 100), 1e-5)


def test_example_losses_receive_extra_labels_in_each_microbatch(rows, monkeypatch):
    qa = QuestionAnswerer.from_config("tiny", rows, head="linear")
    monkeypatch.setattr(type(qa.model), "compute_example_losses", lambda _, x, y, __: y["extra"])
    qa.model.compile("sgd", jit_compile=False)
    qa.model.max_microbatch_tokens = 100
    data = qa.batches(rows[:7]).dataset().map(lambda x, y: (x, y | {"extra": tf.range(7.0)}))
    assert qa.model.evaluate(data, steps=1, verbose=0) == pytest.approx(3)


def test_float16_overflow_on_the_second_replica_skips_the_step(rows):
    with make_strategy().scope():
        qa = QuestionAnswerer.from_config("tiny", rows, head="linear", precision="mixed_float16")
        optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(), initial_scale=8.0)
        qa.model.compile(optimizer, jit_compile=False)
    initial_weights = qa.model.get_weights()
    sample_weights = tf.constant([1.0, 1e9])  # One row for each replica.
    data = qa.batches(rows[:2]).dataset().map(lambda x, y: (x, y, sample_weights))
    qa.model.fit(data, steps_per_epoch=1, shuffle=False, verbose=0)
    np.testing.assert_equal(qa.model.get_weights(), initial_weights)
    assert optimizer.dynamic_scale.numpy() == 4


def test_float16_trains_on_two_replicas_with_a_scaled_loss(rows):
    with make_strategy().scope():
        qa = QuestionAnswerer.from_config("tiny", rows, precision="mixed_float16")
    losses = qa.fit(rows[:32], epochs=12, averaging=0.5, verbose=0).history["loss"]
    assert qa.model.optimizer.dynamic_scale.numpy() < qa.model.optimizer.initial_scale
    assert losses[-1] < 0.8 * losses[0]


@pytest.mark.parametrize(
    ("gigabytes", "row_count"), [([], 8), ([1], 8), ([15], 32), ([80, 40], 128)]
)
def test_microbatch_size_follows_the_smallest_gpus_memory(tiny, monkeypatch, gigabytes, row_count):
    devices = tf.compat.v1.Session(graph=tf.Graph()).list_devices()
    gpus = [type(devices[0])("/device:GPU:0", "GPU", size * 10**9, 0) for size in gigabytes]
    monkeypatch.setattr(tf.compat.v1.Session, "list_devices", lambda _: devices + gpus)
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: gpus)
    monkeypatch.setattr(tiny.model, "max_microbatch_tokens", 1024)
    assert tf.function(tiny.model._get_microbatch_size)(tf.constant(128)) == row_count
