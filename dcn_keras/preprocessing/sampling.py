"""Samples the examples of a training epoch from the contexts' windows."""

from collections import defaultdict
from typing import Any

import numpy as np

from dcn_keras.config import TrainingConfig
from dcn_keras.layers.layout import LAYOUT_STRIDE
from dcn_keras.preprocessing.tokenized import TokenizedRecords, WindowTable

# A range of a context's tokens, paired with the question of the record at `row`.
EXAMPLE_DTYPE = np.dtype(
    [("row", int), ("context", int), ("offset", int), ("length", int), ("has_answer", bool)]
)
_CROP_MARGIN = 12  # Tokens to keep on each side of the answer, which hold its evidence.
_NEGATIVE_CANDIDATE_COUNT = 4


class Sampler:
    """Samples one example for each record, and `negative_rate` as many without an answer.

    An answerable record uses the window that owns its answer, and an unanswerable one a random
    window. A `crop_rate` fraction of the examples is cropped to the `crop_tokens` that contain
    the answer, if any, and are most similar to the question.
    """

    def __init__(
        self, data: TokenizedRecords, windows: WindowTable, config: TrainingConfig
    ) -> None:
        self.data = data
        self.windows = windows
        self.config = config
        self.negative_count = round(config.negative_rate * len(data.records))
        self.example_count = len(data.records) + self.negative_count

        self._window_counts = np.bincount(windows.context_index)
        self._first_windows = np.cumsum(self._window_counts) - self._window_counts
        self._context_lengths = np.array([len(context.ids) for context in data.contexts])
        context_offsets = np.cumsum(self._context_lengths) - self._context_lengths
        owned_starts = context_offsets[windows.context_index] + windows.offset + windows.owned_start
        answer_starts = context_offsets[data.context_index] + data.spans[:, 0]
        self._answer_windows = owned_starts.searchsorted(answer_starts, "right") - 1

        article_contexts = defaultdict(set)
        self._answering_contexts = defaultdict(set)
        for record, context in zip(data.records, data.context_index, strict=True):
            article_contexts[record.article].add(context)
            if record.answers:
                self._answering_contexts[record.question].add(context)
        self._article_contexts = {key: sorted(value) for key, value in article_contexts.items()}
        self._context_ids = [context.ids % LAYOUT_STRIDE for context in data.contexts]
        counts = np.bincount(np.concatenate([np.unique(ids) for ids in self._context_ids]))
        self._inverse_document_frequency = np.log((len(data.contexts) + 1) / (counts + 1))

    def sample_epoch(self, rng: np.random.Generator) -> np.ndarray:
        """Returns one epoch's examples, as an array of `EXAMPLE_DTYPE`."""
        record_count = len(self.data.records)
        rows = np.r_[np.arange(record_count), self._sample_negative_rows(rng)]
        context, (first, last) = self.data.context_index[rows], self.data.spans[rows].T
        has_answer = first >= 0
        is_cropped = rng.random(len(rows)) < self.config.crop_rate
        max_length = np.where(is_cropped, self.config.crop_tokens, self.windows.length.max())

        window = np.where(has_answer, self._answer_windows[rows], self._sample_window(context, rng))
        window_offset, window_length = self.windows.offset[window], self.windows.length[window]
        first, last = first - window_offset, last - window_offset
        length = np.maximum(max_length, last - first + 1 + 2 * _CROP_MARGIN)
        length = np.minimum(length, window_length)
        slack = window_length - length
        max_offset = np.where(has_answer, np.clip(first - _CROP_MARGIN, 0, slack), slack)
        min_offset = np.clip(last + 1 + _CROP_MARGIN - length, 0, max_offset) * has_answer
        offset = window_offset + rng.integers(min_offset, max_offset, endpoint=True)

        for index in np.flatnonzero((min_offset < max_offset)[:record_count]).tolist():
            candidates = window_offset[index] + np.arange(min_offset[index], max_offset[index] + 1)
            offset[index] = self._sample_crop(index, candidates, length[index], rng)

        examples = np.rec.fromarrays([rows, context, offset, length, has_answer], EXAMPLE_DTYPE)
        for index in range(record_count, len(rows)):
            # If there is no negative example, the record's own example is repeated.
            if negative := self._sample_negative(rows[index], max_length[index], rng):
                examples[index] = negative
        return np.asarray(examples).view(EXAMPLE_DTYPE)

    def _sample_crop(
        self, row: int, offsets: np.ndarray, length: int, rng: np.random.Generator
    ) -> int:
        """Returns one of the `offsets` whose range shares the most, by rarity, with the question.

        A random range would often lack the evidence for an answer, or the near miss that makes
        an unanswerable question hard.
        """
        ids = self._context_ids[self.data.context_index[row]][offsets[0] : offsets[-1] + length]
        question_ids = np.intersect1d(self.data.questions[row].ids % LAYOUT_STRIDE, ids)
        counts = np.cumsum(np.r_[-1, ids] == question_ids[:, None], axis=1)
        is_shared = counts[:, length:] > counts[:, :-length]
        similarity = self._inverse_document_frequency[question_ids] @ is_shared
        return int(rng.choice(offsets[similarity >= similarity.max() - 1e-9]))

    def _sample_negative_rows(self, rng: np.random.Generator) -> np.ndarray:
        """Prefers records whose article has other contexts: an unrelated one may have an answer."""
        rows = rng.permutation(len(self.data.records))
        is_isolated = [len(self._get_article_contexts(row)) == 1 for row in rows]
        return rows[np.argsort(is_isolated, kind="stable")][: self.negative_count]

    def _get_article_contexts(self, row: int) -> list[int]:
        return self._article_contexts[self.data.records[row].article]

    def _sample_window(self, context: Any, rng: np.random.Generator) -> Any:
        return self._first_windows[context] + rng.integers(self._window_counts[context])

    def _sample_negative(
        self, row: int, max_length: int, rng: np.random.Generator
    ) -> tuple[Any, ...] | None:
        """Of a few ranges without the answer, returns the one most similar to the question."""
        data, article_contexts = self.data, self._get_article_contexts(row)
        own_context, (first, last) = data.context_index[row], data.spans[row]
        answer = self._context_ids[own_context][first : last + 1].tobytes() if first >= 0 else None
        question_ids = set((data.questions[row].ids % LAYOUT_STRIDE).tolist())
        is_isolated = (
            len(article_contexts) == 1 and self._context_lengths[own_context] <= max_length
        )
        contexts = range(len(data.contexts)) if is_isolated else article_contexts

        candidates = []
        for _ in range(_NEGATIVE_CANDIDATE_COUNT):
            context = contexts[rng.integers(len(contexts))]
            window = self._sample_window(context, rng)
            length = min(max_length, self.windows.length[window])
            slack = self.windows.length[window] - length
            offset = self.windows.offset[window] + rng.integers(slack, endpoint=True)
            ids = self._context_ids[context][offset : offset + length]
            if context == own_context:
                has_answer = offset <= last and first < offset + length
            else:
                has_answer = context in self._answering_contexts[data.records[row].question]
            if not has_answer and not (answer and answer in ids.tobytes()):
                shared_ids = sorted(question_ids.intersection(ids.tolist()))
                similarity = self._inverse_document_frequency[shared_ids].sum()
                candidates.append((similarity, (row, context, offset, length, False)))
        return max(candidates)[1] if candidates else None
