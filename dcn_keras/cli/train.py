"""`dcn train` and its flags."""

import dataclasses
import json

from absl.flags import FlagValues

from dcn_keras.cli.flags import declare_flag, define_column_flags, get_columns
from dcn_keras.cli.tensorflow_import import enable_onednn, import_tensorflow
from dcn_keras.config import CONFIGS, Config, TrainingConfig, split_limits
from dcn_keras.data import Record
from dcn_keras.data.formats.tfds import is_tfds_source
from dcn_keras.errors import InputError
from dcn_keras.training.sources import load_sources


def _define_config_flags(values: FlagValues) -> None:
    for field in dataclasses.fields(Config):
        choices = field.metadata.get("choices")
        help_text = field.metadata["help"] + (f" One of {', '.join(choices)}." if choices else "")
        declare_flag(field.name, type(field.default), help_text)(values)


FLAGS = [
    declare_flag("config", str, f"One of {', '.join(CONFIGS)}. Other flags override its fields."),
    declare_flag("train_data", list, "Labelled questions: a file or a TFDS split.", required=True),
    declare_flag("validation_data", list, "Selects the best epoch. By default, held-out articles."),
    declare_flag("output_dir", str, "The run's directory. Rerun to resume it.", required=True),
    declare_flag("init_from", str, "A model to fine-tune, in place of a config's new one."),
    define_column_flags,
    _define_config_flags,
]


def train_model(flags: FlagValues) -> None:
    """Train a model, or resume a run."""
    names = [field.name for field in dataclasses.fields(Config)]
    overrides = {name: flags[name].value for name in names if flags[name].present}
    # These validate the settings before the slow imports.
    if flags.init_from:
        TrainingConfig().override(**split_limits(overrides)[1])
    elif flags.config:
        Config.named(flags.config, **overrides)
    else:
        raise InputError("Pass --config for a new model, or --init_from to fine-tune one.")
    enable_onednn()
    records = _load_labelled(flags.train_data, flags)
    validation = _load_labelled(flags.validation_data, flags) if flags.validation_data else None

    import_tensorflow()
    from dcn_keras.training.run import TrainingRun

    run = TrainingRun(
        output_directory=flags.output_dir,
        records=records,
        validation=validation,
        config_name=flags.config,
        init_from=flags.init_from,
        overrides=overrides,
    )
    if metrics := run.train():
        print(json.dumps(metrics))


def _load_labelled(sources: list[str], flags: FlagValues) -> list[Record]:
    if any(map(is_tfds_source, sources)):
        import_tensorflow()
    return load_sources(sources, columns=get_columns(flags))
