"""The names under which presets and checkpoints store a model's weights."""

from typing import Any

import keras


def named_weights(model: keras.Model) -> dict[str, Any]:
    """Returns the weights by stored name. The names do not depend on the encoder's layer name."""
    names = {id(w): "encoder/" + w.path.partition("/")[2] for w in model.encoder.weights}
    return {names.get(id(weight), weight.path): weight for weight in model.weights}
