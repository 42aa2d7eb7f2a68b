"""Splits documents into contexts that are within the graph's size limit."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dcn_keras.documents.document import Document
from dcn_keras.limits import MAX_TEXT_BYTES

_MAX_CHARACTERS = MAX_TEXT_BYTES // 4  # A code point has at most 4 bytes.


class Section(NamedTuple):
    """The part of a document that starts at `offset`."""

    document: Document
    document_index: int
    offset: int
    text: str


def split_sections(documents: Iterable[Document]) -> Iterator[Section]:
    """Yields at least one section for each document. A long one is split between paragraphs."""
    for index, document in enumerate(documents):
        text, start = document.text, 0
        while len(text) - start > _MAX_CHARACTERS:
            limit = start + _MAX_CHARACTERS
            breaks = (
                text.rfind(s, limit - _MAX_CHARACTERS // 2, limit) for s in ("\n\n", "\n", " ")
            )
            end = next((offset for offset in breaks if offset >= 0), limit)
            yield Section(document, index, start, text[start:end])
            start = end
        yield Section(document, index, start, text[start:])
