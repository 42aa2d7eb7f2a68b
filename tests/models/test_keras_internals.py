"""Contract tests of the private Keras APIs that training uses."""

import keras
import numpy as np

from dcn_keras.models.keras_internals import ReplicaBuildModel, get_variable_index
from dcn_keras.training.strategy import make_strategy


def test_variable_index_is_the_same_for_each_replica():
    with make_strategy().scope():
        variables = [keras.Variable(0.0), keras.Variable(1.0)]
        optimizer = keras.optimizers.SGD()
        optimizer.build(variables)
    replicas = make_strategy().experimental_local_results(variables[1].value)
    assert [get_variable_index(optimizer, v) for v in (*variables, *replicas)] == [0, 1, 1, 1]


def test_fit_builds_compiled_state_on_an_unevenly_split_batch():
    with make_strategy().scope():
        inputs = keras.Input((1,))
        model = ReplicaBuildModel(inputs, keras.layers.Dense(1, kernel_initializer="zeros")(inputs))
        model.compile("sgd", loss="mse", metrics=["mae"], jit_compile=False)
    # Keras's own implementation fails to average the replicas' 3 and 2 rows.
    history = model.fit(np.ones((5, 1)), np.ones((5, 1)), batch_size=5, verbose=0).history
    assert history["mae"] == [1]
