"""Splits validation data off the training data."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from dcn_keras.data.records import Record

MIN_VALIDATION_COUNT = 500  # With fewer questions, noise would select the best epoch.
_MAX_OVERSHOOT = 1.5


def split_holdout(
    records: Sequence[Record], fraction: float, min_count: int = MIN_VALIDATION_COUNT
) -> tuple[list[Record], list[Record]]:
    """Returns the training and the validation records, which share no title and no context.

    Whole articles are held out until they have `fraction` of the questions. An article that
    would raise that to more than 1.5 times `fraction` is skipped. The validation set is empty
    if it would have fewer than `min_count` questions.
    """
    groups = _group_records(records)
    group_sizes = Counter(groups)
    candidates = list(group_sizes)
    target_count = fraction * len(records)
    max_count = min(_MAX_OVERSHOOT * target_count, len(records) - 1)
    held_out, held_out_count = set(), 0
    for index in np.random.default_rng(0).permutation(len(candidates)):
        new_count = held_out_count + group_sizes[candidates[index]]
        if held_out_count < target_count and new_count <= max_count:
            held_out.add(candidates[index])
            held_out_count = new_count
    return partition_records(records, [group in held_out for group in groups], min_count)


def partition_records(
    records: Sequence[Record], is_held_out: Sequence[bool], min_count: int
) -> tuple[list[Record], list[Record]]:
    """Returns the training and the validation records, or no validation if they are too few."""
    if sum(is_held_out) < min_count:
        return list(records), []
    pairs = list(zip(records, is_held_out, strict=True))
    return [r for r, held in pairs if not held], [r for r, held in pairs if held]


def _group_records(records: Sequence[Record]) -> list[int]:
    """Returns each record's connected component, where a shared title or context is an edge."""
    parents = list(range(len(records)))

    def find_root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    first_by_context: dict[str, int] = {}
    first_by_title: dict[str, int] = {}
    for index, record in enumerate(records):
        parents[index] = find_root(first_by_context.setdefault(record.context, index))
        if record.article:
            parents[find_root(index)] = find_root(first_by_title.setdefault(record.article, index))
    return [find_root(index) for index in range(len(records))]
