"""The entry point: `dcn COMMAND --flag=value ...`."""

import io
import logging as python_logging
import os
import sys
from typing import NoReturn

from absl import flags as absl_flags
from absl import logging

import dcn_keras
from dcn_keras.cli import ask, commands, extract, flags, index, paths, predict, train
from dcn_keras.errors import InputError

_COMMANDS = {
    "ask": (ask.answer_questions, ask.FLAGS),
    "index": (index.index_documents, flags.INDEX),
    "extract": (extract.extract_fields, flags.EXTRACT),
    "explain": (commands.explain_answer, flags.EXPLAIN),
    "train": (train.train_model, train.FLAGS),
    "predict": (predict.predict_file, flags.PREDICT),
    "evaluate": (commands.evaluate_file, flags.EVALUATE),
    "export": (commands.export_model, flags.EXPORT),
    "serve": (commands.serve_model, flags.SERVE),
}
_HELP_ARGUMENTS = {"help", "-h", "--help", "--helpfull", "--helpshort"}


def main() -> NoReturn:
    """Runs a command and exits. Results go to stdout; logs and one-line errors go to stderr."""
    _configure_logging()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_stdout()
        sys.exit(141)
    except OSError as error:
        _discard_stdout()
        message = f"{error.filename}: {error.strerror}." if error.filename else error.strerror
        print("dcn:", *(message or str(error)).splitlines(), file=sys.stderr)
        sys.exit(1)
    except (InputError, absl_flags.Error) as error:
        print("dcn:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(2 if isinstance(error, absl_flags.Error) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)


def run(arguments: list[str]) -> None:
    """Parses the command name and flags in `arguments`, and runs the command."""
    name, *flag_arguments = arguments or ["help"]
    if name in _HELP_ARGUMENTS:
        lines = [f"  {key:<10}{command.__doc__}" for key, (command, _) in _COMMANDS.items()]
        print(dcn_keras.__doc__, "\nUsage: dcn COMMAND [--help] [--flagfile=F]\n", *lines, sep="\n")
        return
    if name == "--version":
        print(dcn_keras.__version__)
        return
    if name not in _COMMANDS:
        raise absl_flags.Error(f"There is no command {name!r}. Use one of {', '.join(_COMMANDS)}.")

    command, definers = _COMMANDS[name]
    values = absl_flags.FlagValues()
    for define in definers:
        define(values)
    if _HELP_ARGUMENTS.intersection(flag_arguments) - {"help"}:
        print(f"dcn {name}: {command.__doc__}\n\n{values.module_help(flags)}")
        return
    if positional_arguments := values(["dcn", *flag_arguments])[1:]:
        raise absl_flags.Error(
            f"Unexpected argument {positional_arguments[0]!r}. Quote values that hold spaces."
        )
    paths.validate_single_values(values, flag_arguments)
    paths.validate_output_paths(values, flag_arguments)
    command(values)


def _discard_stdout() -> None:
    """Redirects stdout to the null device, so that the flush at exit cannot fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _configure_logging() -> None:
    """Logs this package's messages without a prefix, and only the errors of other packages."""
    handler = python_logging.StreamHandler()
    package_directory = os.path.dirname(dcn_keras.__file__)
    handler.addFilter(
        lambda r: r.pathname.startswith(package_directory) or r.levelno >= python_logging.ERROR
    )
    python_logging.root.addHandler(handler)
    logging.set_verbosity(logging.INFO)
