"""Flag definitions: the shared ones, and those of the commands in `commands`."""

from collections.abc import Callable
from typing import Any

from absl import flags

from dcn_keras.config import DEFAULT_PRESET
from dcn_keras.data.schema import DEFAULT_COLUMNS
from dcn_keras.documents.fields import EXTRACTION_THRESHOLD
from dcn_keras.effort import DEFAULT_EFFORT, EFFORTS

FlagDefiner = Callable[[flags.FlagValues], Any]
PREDICTION_FLAG_NAMES = "no_answer_threshold", "effort", "max_answer_tokens"
_DEFINE_FUNCTIONS: dict[type, Any] = {
    str: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_boolean,
    list: flags.DEFINE_multi_string,
}


def declare_flag(
    name: str, value_type: type, help_text: str, default: Any = None, required: bool = False
) -> FlagDefiner:
    """Returns a function that defines the flag. A `list` flag is a repeatable string."""
    help_text = f"{help_text} Required." if required else help_text
    return lambda values: _DEFINE_FUNCTIONS[value_type](
        name, default, help_text, flag_values=values, required=required
    )


def define_column_flags(values: flags.FlagValues) -> None:
    """Defines `--FIELD_column` for each field of a record."""
    for field in DEFAULT_COLUMNS:
        declare_flag(f"{field}_column", str, f"The column or key that holds {field}.")(values)


def get_columns(values: flags.FlagValues) -> dict[str, str]:
    """Returns the `columns` argument of `load_records` from the `--FIELD_column` flags."""
    names = {field: values[f"{field}_column"].value for field in DEFAULT_COLUMNS}
    return {field: name for field, name in names.items() if name is not None}


MODEL = declare_flag(
    "model",
    list,
    "A preset's name, hf://OWNER/NAME, or the directory of a saved model, a training run or a "
    "Hugging Face checkpoint. Several form an ensemble. "
    f"By default, the bundled {DEFAULT_PRESET}.",
)
_PRECISION = declare_flag(
    "precision", str, "auto for 16 bits where that is faster, or float32.", "auto"
)
_THRESHOLD = declare_flag(
    "no_answer_threshold",
    float,
    "Return an empty answer where no_answer_score is above this. By default, the threshold "
    "stored in the model. 1 never abstains.",
)
_MAX_ANSWER_TOKENS = declare_flag(
    "max_answer_tokens", int, "The maximum answer length. By default, the model's."
)


def define_effort_flag(values: flags.FlagValues) -> None:
    """Defines `--effort`."""
    help_text = "A cascade's speed against its accuracy."
    flags.DEFINE_enum("effort", DEFAULT_EFFORT, list(EFFORTS), help_text, flag_values=values)


def define_prediction_flags(values: flags.FlagValues) -> None:
    """Defines the flags that `get_prediction_options` reads."""
    for define_flag in (_THRESHOLD, define_effort_flag, _MAX_ANSWER_TOKENS):
        define_flag(values)


def get_prediction_options(values: flags.FlagValues) -> dict[str, Any]:
    """Returns the keywords that `QuestionAnswerer.answer` and the methods like it share."""
    return {name: values[name].value for name in PREDICTION_FLAG_NAMES}


_DATA = declare_flag(
    "data",
    str,
    "The questions: a JSON, JSON Lines, CSV, TSV, Parquet or xlsx file, or a split such as "
    "tfds:squad/v1.1:train.",
    required=True,
)
_QUESTION = declare_flag("question", str, "The question.", required=True)
CONTEXT = declare_flag("context", list, "The text that holds the answer.")
CONTEXT_FILE = declare_flag("context_file", list, "A UTF-8 file with that text; - for stdin.")

_COLLECTION = declare_flag("documents", list, "A file, or a directory of them.", required=True)
INDEX = [
    _COLLECTION,
    declare_flag("output_dir", str, "The index's directory, new or to update.", required=True),
]
EXTRACT = [
    _COLLECTION,
    declare_flag("field", list, "NAME=QUESTION, for a column and its score.", required=True),
    declare_flag("output", str, "F.csv, .tsv, .xlsx, .jsonl or .parquet.", required=True),
    MODEL,
    _PRECISION,
    declare_flag(
        "no_answer_threshold",
        float,
        "Leave a cell empty where no_answer_score is above this. 1 fills every cell.",
        EXTRACTION_THRESHOLD,
    ),
    define_effort_flag,
    _MAX_ANSWER_TOKENS,
]
EXPLAIN = [
    _QUESTION,
    CONTEXT,
    CONTEXT_FILE,
    declare_flag("output", str, "The figure: F.png, .svg, .pdf or .html.", required=True),
    MODEL,
    define_effort_flag,
]
PREDICT = [
    _DATA,
    define_column_flags,
    declare_flag(
        "output",
        str,
        "F.json for {id: answer}. F.jsonl, .csv, .tsv, .xlsx or .parquet for offsets, scores and "
        "the input's other columns.",
        required=True,
    ),
    MODEL,
    _PRECISION,
    define_prediction_flags,
]
EVALUATE = [
    _DATA,
    define_column_flags,
    declare_flag("predictions", str, "A file of predictions to score in place of a model."),
    declare_flag("report", str, "F.html, for breakdowns, calibration and the worst errors."),
    MODEL,
    _PRECISION,
    define_prediction_flags,
]
EXPORT = [
    declare_flag("output_dir", str, "The base path, which gets the next version.", required=True),
    declare_flag("top_k", int, "The number of answers that the top_k signature returns.", 5),
    MODEL,
    define_prediction_flags,
]
SERVE = [
    declare_flag(
        "model_base_path", str, "A directory from `dcn export`. By default, --model is exported."
    ),
    declare_flag("port", int, "The port; 0 for any free one.", 8501),
    declare_flag("host", str, "The address to listen on.", "127.0.0.1"),
    MODEL,
    define_prediction_flags,
]
