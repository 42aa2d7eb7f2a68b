import numpy as np
import small_models

from dcn_keras import layers
from dcn_keras.models import CascadeNetwork
from dcn_keras.models.presets import named_weights
from recipes import pruning

BLOCK_SIZES = [[1, 8]] * 3 + [[2, 16]] * 3


def test_pruned_model_equals_the_masked_one(rng, monkeypatch):
    monkeypatch.setattr(pruning, "BLOCK_SIZES", BLOCK_SIZES)
    model, inputs = small_models.create_cascade(), small_models.sample_inputs(rng)
    original_scores = model(inputs)["scores"]
    pruner = pruning.Pruner([weight.path for weight in model.weights], model.encoder.sizes)
    importances = [rng.random(count) for count in pruner.unit_counts]
    masks = [np.ones(count) for count in pruner.unit_counts]
    assert all(mask.all() for mask in pruner.update_masks(masks, importances, progress=0))
    masks = pruner.update_masks(masks, importances, progress=1)
    for mask, importance in zip(masks, importances, strict=True):
        assert importance[mask == 1].min() > importance[mask == 0].max(initial=0)
    model.set_weights(pruner.apply_masks(model.get_weights(), masks))

    sizes = model.encoder.sizes | {"block_sizes": BLOCK_SIZES}
    pruned = CascadeNetwork(layers.SeparateEncoder(sizes, 2, 3, 8), 2, window=96)
    weights = pruning.remove_pruned_units({n: w.numpy() for n, w in named_weights(model).items()})
    for name, weight in named_weights(pruned).items():
        weight.assign(weights[name])
    assert pruned.count_params() < model.count_params()
    small_models.assert_close(pruned(inputs)["scores"], model(inputs)["scores"])
    assert not np.allclose(original_scores, model(inputs)["scores"], atol=1e-3)
