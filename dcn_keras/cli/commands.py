"""The short commands. Each imports TensorFlow only after checking its flags."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl.flags import FlagValues
from tqdm import tqdm

from dcn_keras import evaluation
from dcn_keras.cli.flags import PREDICTION_FLAG_NAMES, get_columns, get_prediction_options
from dcn_keras.cli.paths import resolve_input_path
from dcn_keras.cli.tensorflow_import import import_tensorflow
from dcn_keras.data import Record, load_records
from dcn_keras.data.file_io import read_text
from dcn_keras.data.formats.tfds import is_tfds_source
from dcn_keras.data.predictions import read_predictions
from dcn_keras.errors import InputError
from dcn_keras.limits import MAX_TEXT_BYTES
from dcn_keras.utils.terminal import replace_control_characters

if TYPE_CHECKING:
    from dcn_keras.question_answerer import QuestionAnswerer

# A running loop keeps its thread. With one for each core, two long calls would block all others.
_MIN_SERVER_THREADS = 8


def explain_answer(flags: FlagValues) -> None:
    """Draw the decoder's iterations and the coattention for one question."""
    contexts = read_contexts(flags)
    if len(contexts) > 1:
        raise InputError(f"explain takes one context; received {len(contexts)}.")
    answer = (
        load_model(flags).explain(flags.question, contexts[0], flags.output, flags.effort).answer
    )
    print(replace_control_characters(answer.answer))


def evaluate_file(flags: FlagValues) -> None:
    """Score a model, or a file of predictions, by SQuAD's rules."""
    records = load_labelled_records(flags.data, flags)
    if flags.predictions:
        _reject_model_flags(flags, "predictions")
        predictions = read_predictions(Path(flags.predictions))
        if not any(record.id in predictions for record in records):
            raise InputError(f"No id in {flags.predictions} is in {flags.data}.")
        answers: Iterable[tuple[str, Any]] = predictions.items()
    else:
        answers = load_model(flags).predict(records, **get_prediction_options(flags))
        answers = show_progress(answers, len(records))
    print(json.dumps(evaluation.evaluate(records, answers, flags.report)))


def export_model(flags: FlagValues) -> None:
    """Write the next version of a SavedModel for TF Serving."""
    print(load_model(flags).export(flags.output_dir, flags.top_k, **get_prediction_options(flags)))


def serve_model(flags: FlagValues) -> None:
    """Serve a SavedModel with TF Serving's REST API and a demo page."""
    if flags.model_base_path:
        _reject_model_flags(flags, "model_base_path")
    if not 0 <= flags.port < 2**16:
        raise InputError(f"port must be from 0 to 65535; received {flags.port}.")
    thread_count = max(_MIN_SERVER_THREADS, os.process_cpu_count() or 1)
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(thread_count))
    import_tensorflow()
    from dcn_keras.serving import server

    with server.create_listener(flags.host, flags.port) as listener:
        with tempfile.TemporaryDirectory() as temporary_directory:
            if not flags.model_base_path:
                print("Exporting the model ...", file=sys.stderr)
                load_model(flags).export(temporary_directory, **get_prediction_options(flags))
            app = server.create_app(Path(flags.model_base_path or temporary_directory))
        server.run_app(app, listener)


def load_labelled_records(source: str, flags: FlagValues) -> list[Record]:
    """Loads labelled questions, with the column names of the `--FIELD_column` flags."""
    if is_tfds_source(source):
        import_tensorflow()
    return load_records(source, labelled=True, columns=get_columns(flags))


def _reject_model_flags(flags: FlagValues, alternative: str) -> None:
    for name in ("model", *PREDICTION_FLAG_NAMES):
        if flags[name].present:
            raise InputError(f"--{name} does not apply to --{alternative}.")


def read_contexts(flags: FlagValues) -> list[str]:
    """Returns the texts of `--context` or `--context_file`."""
    if (flags.context is None) == (flags.context_file is None):
        raise InputError("Pass either --context or --context_file.")
    return flags.context or [
        read_text(resolve_input_path(value), MAX_TEXT_BYTES) for value in flags.context_file
    ]


def load_model(flags: FlagValues) -> "QuestionAnswerer":
    """Imports TensorFlow and loads `--model`."""
    import_tensorflow()
    from dcn_keras.question_answerer import QuestionAnswerer

    precision = flags.precision if "precision" in flags else "float32"
    return QuestionAnswerer.from_preset(flags.model, precision)


def show_progress(answers: Iterable[Any], total: int | None = None) -> Iterator[Any]:
    """Yields `answers`, with a progress bar if stderr is a terminal."""
    yield from tqdm(answers, total=total, unit=" questions", disable=None, smoothing=0)
