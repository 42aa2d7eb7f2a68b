"""Checks that keep path flags from dropping an input or overwriting a file that is needed."""

import fnmatch
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import flags, logging

from dcn_keras.errors import InputError

_INPUT_FLAGS = "data", "predictions", "context_file", "documents"
_OUTPUT_FLAGS = "output", "report"
_SINGLE_VALUED_FLAGS = (
    *("question", "data", "predictions", "output", "report", "output_dir", "model_base_path"),
    *("index", "init_from", "embeddings", "teacher"),
)
# Reserved wherever they are, whether or not they exist yet.
_MODEL_FILE_PATTERNS = (
    *("preset.json", "*.npz", "*.keras", "*.h5", "*.safetensors", "*.pb"),
    *("*.tfevents.*", ".highest_version"),
)
# Reserved beside a model: a run's config, and a Hugging Face checkpoint's other files.
_COMPANION_PATTERNS = (
    *("config.json", "tokenizer*.json", "special_tokens_map.json", "vocab.*", "merges.txt"),
    *("added_tokens.json", "*.safetensors.index.json"),
)
_SAVED_MODEL_DIRECTORIES = "variables", "assets", "assets.extra"


def resolve_input_path(value: str) -> Path:
    """Returns the path for the value of an input flag, where `-` is standard input."""
    return Path("/dev/stdin" if value == "-" else value)


def validate_single_values(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    """Rejects a repeat of a flag that takes one input. Overriding a flagfile is only logged."""
    for name in _SINGLE_VALUED_FLAGS:
        if name in values and values[name].present > 1 and isinstance(values[name].value, str):
            if (count := len(_find_flag_values(arguments, name))) > 1:
                raise InputError(f"--{name} takes one value; received {count}.")
            logging.warning("--%s is repeated; using only %s.", name, values[name].value)


def validate_output_paths(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    """Rejects an `--output` or `--report` that resolves to an input or to a model's file."""
    for output_flag in _OUTPUT_FLAGS:
        for output in _get_values(values, output_flag):
            # As in `write_atomically`, `realpath` also resolves `missing/../data.jsonl`.
            target = Path(os.path.realpath(output))
            for input_flag, path in _iterate_inputs(values, arguments):
                if target.is_file() and path.is_file() and target.samefile(path):
                    raise InputError(f"--{output_flag}={output} would overwrite --{input_flag}.")
            if _is_model_file(target) or _is_model_file(Path(output)):
                raise InputError(f"--{output_flag}={output} would overwrite a model's file.")


def _get_values(values: flags.FlagValues, name: str) -> list[str]:
    value = values[name].value if name in values else None
    return [value] if isinstance(value, str) else value or []


def _find_flag_values(arguments: Sequence[str], name: str) -> list[str]:
    """Returns each value of `--name=value` and `--name value` in unparsed arguments."""
    found = []
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        key, separator, value = argument.partition("=")
        if key in (f"--{name}", f"-{name}"):
            found.append(value if separator else following)
    return found


def _iterate_inputs(
    values: flags.FlagValues, arguments: Sequence[str]
) -> Iterator[tuple[str, Path]]:
    for name in _INPUT_FLAGS:
        for value in _get_values(values, name):
            yield name, resolve_input_path(value)
    for value in _find_flag_values(arguments, "flagfile"):
        yield "flagfile", Path(value).expanduser()
    for directory in _get_values(values, "model"):  # Its files can be links to any name.
        yield from (("model", path) for path in Path(directory).glob("*") if _is_model_file(path))


def _is_model_file(path: Path) -> bool:
    if _matches_any(path, _MODEL_FILE_PATTERNS):
        return True
    if path.parent.name in _SAVED_MODEL_DIRECTORIES:
        return (path.parent.parent / "saved_model.pb").exists()
    if not _matches_any(path, _COMPANION_PATTERNS):
        return False
    # A run has only its config until its first checkpoint.
    if path.name == "config.json" and path.is_file() and b'"format_version"' in path.read_bytes():
        return True
    return any(_matches_any(sibling, _MODEL_FILE_PATTERNS) for sibling in path.parent.glob("*"))


def _matches_any(path: Path, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(path.name.lower(), pattern) for pattern in patterns)
