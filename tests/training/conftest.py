import pytest
import tensorflow as tf

from dcn_keras.training import run


@pytest.fixture(scope="module", autouse=True)
def _train_on_one_device():
    """Tracing a step for both logical CPUs takes twice as long."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(run, "make_strategy", tf.distribute.get_strategy)
        yield
