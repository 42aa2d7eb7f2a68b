"""`dcn predict`."""

import itertools
from pathlib import Path

from absl.flags import FlagValues

from dcn_keras.cli.commands import load_model, show_progress
from dcn_keras.cli.flags import get_columns, get_prediction_options
from dcn_keras.data.predictions import Prediction, validate_predictions_path, write_predictions
from dcn_keras.data.sources import stream_records_with_cells


def predict_file(flags: FlagValues) -> None:
    """Answer a file of questions."""
    output_path, columns = Path(flags.output), get_columns(flags)
    validate_predictions_path(output_path)
    rows, pending_rows = itertools.tee(stream_records_with_cells(flags.data, columns))
    records = (record for record, _ in rows)
    answers = show_progress(load_model(flags).predict(records, **get_prediction_options(flags)))
    predictions = (
        Prediction(record, answer.span_fields(), cells)
        for (_, answer), (record, cells) in zip(answers, pending_rows, strict=True)
    )
    write_predictions(output_path, predictions, columns)
