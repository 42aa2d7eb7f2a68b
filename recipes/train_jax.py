"""Trains and prunes a `cascade` on Keras's JAX backend, and saves it as an 8-bit preset.

KERAS_BACKEND=jax python -m recipes.train_jax --train_data=data/train.jsonl --output_dir=model

It needs the `recipes` extra. TensorFlow only tokenizes.
"""

import tensorflow as tf
from absl import app, flags

from dcn_keras.config import Config
from dcn_keras.data import load_records
from dcn_keras.models.presets import named_weights
from dcn_keras.presets import storage
from dcn_keras.training.batching import create_training_batches
from dcn_keras.training.model_factory import create_predictor
from recipes.jax_training import JaxTrainer
from recipes.prepare_data import TEACHER
from recipes.pruning import BLOCK_SIZES, remove_pruned_units

_SETTINGS = {
    "batch_size": 128,
    "learning_rate": 8e-4,
    "negative_rate": 0.12,
    "precision": "mixed_bfloat16",
    "teacher": TEACHER,
    "teacher_exclude": "synthetic-",
}


def main(_: list[str]) -> None:
    """Trains for `--steps` steps."""
    tf.config.set_visible_devices([], "GPU")
    config = Config.named("cascade", **_SETTINGS)
    predictor = create_predictor(config)
    trainer = JaxTrainer(predictor.model, config)
    records = load_records(flags.FLAGS.train_data, labelled=True)
    limits = {"window": config.window, "max_answer_tokens": config.max_answer_tokens}
    batches = create_training_batches(predictor, records, config, limits)
    trainer.train(batches, lambda step, _: step / flags.FLAGS.steps)

    weights = {name: weight.numpy() for name, weight in named_weights(predictor.model).items()}
    weights = remove_pruned_units(weights)
    description = storage.describe_model(predictor)
    description["encoder"]["transformer"]["block_sizes"] = BLOCK_SIZES
    pruned = storage.create_predictor(description, predictor.tokenizer.vocabulary, "float32")
    for name, weight in named_weights(pruned.model).items():
        weight.assign(weights[name])
    storage.save_preset(pruned, flags.FLAGS.output_dir, quantize=True)


if __name__ == "__main__":
    flags.DEFINE_string("train_data", None, "From `recipes.prepare_data`.", required=True)
    flags.DEFINE_string("output_dir", None, "The directory for the preset.", required=True)
    flags.DEFINE_integer("steps", 30_000, "The number of batches.")
    app.run(main)
