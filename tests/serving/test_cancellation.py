"""Contract tests for TensorFlow's private `CancellationManager`."""

import asyncio

import pytest
import tensorflow as tf

from dcn_keras.serving.cancellation import call_cancellable

ITERATION_COUNT = 20_000_000


def test_cancellation_stops_only_its_own_saved_model_loop(tmp_path):
    module = tf.Module()
    module.counter = tf.Variable(0)

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)], autograph=False)
    def count_to(limit):
        def increment(index):
            with tf.control_dependencies([module.counter.assign_add(1)]):
                return [index + 1]

        return {"index": tf.while_loop(lambda index: index < limit, increment, [0])[0]}

    tf.saved_model.save(module, str(tmp_path), count_to.get_concrete_function())
    loaded = tf.saved_model.load(str(tmp_path))

    def start_call(limit):
        signature = loaded.signatures["serving_default"]
        return asyncio.create_task(call_cancellable(signature, limit=tf.constant(limit)))

    async def cancel_long_call():
        long_call = start_call(ITERATION_COUNT)
        while not loaded.counter.numpy():
            await asyncio.sleep(0.01)
        short_call = start_call(10_000)
        await asyncio.sleep(0)
        long_call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await long_call
        return await short_call

    assert asyncio.run(cancel_long_call())["index"] == 10_000
    assert loaded.counter.numpy() < ITERATION_COUNT
