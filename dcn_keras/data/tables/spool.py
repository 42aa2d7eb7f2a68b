"""Buffers rows on disk, because a table's header and types depend on all of them."""

import itertools
import pickle
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any

TableRow = Mapping[str, Any]

_BATCH_SIZE = 1024


class RowSpool:
    """Rows that are stored in `file` on first use, so that a writer opens its output first."""

    def __init__(self, rows: Iterable[TableRow], file: IO[bytes]) -> None:
        self._pending_batches = itertools.batched(rows, _BATCH_SIZE, strict=False)
        self._file = file
        self._names: dict[str, None] = {}
        self._batch_count = 0

    def read_names(self) -> list[str]:
        """Returns the keys of all rows, in order of appearance."""
        for batch in self._pending_batches:
            self._names |= dict.fromkeys(name for row in batch for name in row)
            pickle.dump(batch, self._file)
            self._batch_count += 1
        return list(self._names)

    def iterate_batches(self) -> Iterator[list[list[Any]]]:
        """Yields lists of rows. A row has a value for each of `read_names`, or None."""
        names = self.read_names()
        self._file.seek(0)
        for _ in range(self._batch_count):
            yield [[row.get(name) for name in names] for row in pickle.load(self._file)]

    def iterate_with_header(self) -> Iterator[list[Any]]:
        """Yields the names, then each row."""
        yield self.read_names()
        yield from itertools.chain.from_iterable(self.iterate_batches())
