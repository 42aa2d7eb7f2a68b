"""Deterministic random samples of a data set."""

import itertools
import random
from collections.abc import Sequence
from pathlib import Path

from dcn_keras.data import Record, load_records


def get_display_name(source: str) -> str:
    """Returns the last two components of a path."""
    return "/".join(Path(source).parts[-2:])


def sample_records(records: Sequence[Record], count: int) -> Sequence[Record]:
    """Returns at most `count` of the records, or all of them if `count` is 0."""
    return random.Random(0).sample(records, min(count, len(records))) if count else records


def sample_by_word_count(source: str, word_count: int, seed: int = 0) -> list[Record]:
    """Returns questions in random order, until their contexts total `word_count` words."""
    records = load_records(source)
    random.Random(seed).shuffle(records)
    totals = itertools.accumulate((len(record.context.split()) for record in records), initial=0)
    return records[: sum(total < word_count for total in totals)]


def get_pairs(records: Sequence[Record]) -> list[tuple[str, str]]:
    """Returns each record's question and context."""
    return [(record.question, record.context) for record in records]
