"""Loads the training and validation records from one source or several."""

import numbers
import os

from dcn_keras.data.records import Record
from dcn_keras.data.sources import Columns, Source, load_records
from dcn_keras.errors import InputError
from dcn_keras.training.holdout import split_holdout


def load_sources(data: Source, labelled: bool = True, columns: Columns = None) -> list[Record]:
    """Loads one data source, or concatenates a list of paths, whose ids may collide."""
    is_path_list = isinstance(data, list | tuple) and len(data) > 0
    is_path_list = is_path_list and all(isinstance(item, str | os.PathLike) for item in data)
    sources = data if is_path_list else [data]
    return [
        record._replace(id=f"{record.id} in {source}") if len(sources) > 1 else record
        for source in sources
        for record in load_records(source, labelled=labelled, columns=columns)
    ]


def load_splits(
    data: Source,
    validation_data: Source,
    validation_split: float,
    columns: Columns = None,
) -> tuple[list[Record], list[Record]]:
    """Returns the training and validation records for the arguments of `QuestionAnswerer.fit`."""
    if not isinstance(validation_split, numbers.Real) or not 0 <= validation_split < 1:
        raise InputError(
            f"validation_split must be at least 0 and below 1; received {validation_split!r}."
        )
    records = load_sources(data, columns=columns)
    if validation_data is not None:
        return records, load_sources(validation_data, columns=columns)
    if not validation_split:
        return records, []
    # If no article is small enough, whole contexts are held out.
    for candidates in (records, [record._replace(article="") for record in records]):
        if validation := split_holdout(candidates, validation_split, min_count=1)[1]:
            validation_ids = {record.id for record in validation}
            return [record for record in records if record.id not in validation_ids], validation
    raise InputError(
        f"validation_split={validation_split} selects no whole context of the {len(records)} "
        "questions. Increase it, or pass validation_data."
    )
