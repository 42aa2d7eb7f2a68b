"""Tokenized training data as NumPy arrays, with labels as token indices."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dcn_keras.data.records import Record


class TokenizedText(NamedTuple):
    """A text's token ids, with the code point offsets and optionally the bytes of their words."""

    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    characters: Any = None  # An array, or None if the model reads no characters.

    def find_tokens(
        self, first_offsets: np.ndarray, last_offsets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the first token of the word at each first offset, and the last at each last."""
        first_tokens = np.minimum(self.ends.searchsorted(first_offsets, "right"), len(self.ids) - 1)
        return first_tokens, np.maximum(self.starts.searchsorted(last_offsets, "right") - 1, 0)


class WindowTable(NamedTuple):
    """The first fields of `text.windows.Windows` as NumPy arrays, in the order of the contexts."""

    context_index: np.ndarray
    offset: np.ndarray
    length: np.ndarray
    owned_start: np.ndarray


class TokenizedRecords:
    """Aligned records with their tokens. Each distinct context is stored once.

    Attributes:
        records: The records.
        questions: Each record's question.
        short_questions: The same after `shorten_question`, if they were requested.
        contexts: Each distinct context, in the order of first occurrence.
        context_index: Each record's index into `contexts`.
        spans: Each record's first and last answer token, widened to whole words, or -1.
    """

    def __init__(
        self,
        records: Sequence[Record],
        questions: Sequence[TokenizedText],
        short_questions: Sequence[TokenizedText],
        contexts: Mapping[str, TokenizedText],
    ) -> None:
        self.records = records
        self.questions = questions
        self.short_questions = short_questions
        indices: dict[str, int] = {}
        self.context_index = np.array(
            [indices.setdefault(r.context, len(indices)) for r in records]
        )
        self.contexts = [contexts[text] for text in indices]

        self.spans = np.full((len(records), 2), -1)
        labels = ((row, *span) for row, record in enumerate(records) if (span := record.span))
        for index, group in itertools.groupby(labels, lambda label: self.context_index[label[0]]):
            rows, starts, ends = np.array(list(group)).T
            first, last = self.contexts[index].find_tokens(starts, ends - 1)
            self.spans[rows, 0], self.spans[rows, 1] = first, np.maximum(first, last)

    @property
    def answer_lengths(self) -> np.ndarray:
        """The token count of each record's answer, or 0 if it has none."""
        return np.where(self.spans[:, 0] < 0, 0, self.spans[:, 1] - self.spans[:, 0] + 1)
