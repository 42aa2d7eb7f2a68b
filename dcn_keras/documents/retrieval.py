"""Finds the passages of an index that match a question, by BM25."""

import itertools
import json
import re
import sqlite3
import unicodedata
from typing import NamedTuple

from dcn_keras.documents.document import Document
from dcn_keras.limits import MAX_QUESTION_TOKENS

DEFAULT_PASSAGE_COUNT = 8
# Ranking costs time for each matching passage, so a query drops its most frequent terms to stay
# within this many matches. It always keeps its rarest term.
_MAX_MATCHES = 50_000
_WORD = re.compile(r"[^\W_]+")
_STOP_WORDS = frozenset(
    _WORD.findall(
        "a an and are as at be been by did do does for from had has have how in is it its many "
        "much of on or s that the this to was were what when where which who whom whose why with"
    )
)


class Passage(NamedTuple):
    """A part of an indexed document.

    Attributes:
        file_id: Identifies the document within one snapshot of the index.
        source: The document's source.
        start: The offset of `text` in the document's text.
        text: The passage.
        score: Its BM25 score. Higher is better.
    """

    file_id: int
    source: str
    start: int
    text: str
    score: float


def retrieve_passages(connection: sqlite3.Connection, question: str, count: int) -> list[Passage]:
    """Returns up to `count` passages that share a term with `question`, best first."""
    terms = _select_terms(connection, _split_terms(question))
    if not any(terms):
        return []
    # Each term is repeated, which gives a pair of adjacent terms half of a term's weight.
    pairs = (f"{first} {second}" for first, second in itertools.pairwise(terms) if first and second)
    phrases = [*filter(None, dict.fromkeys(terms))] * 2 + [*dict.fromkeys(pairs)]
    rows = connection.execute(
        """
        WITH matches AS (
            SELECT rowid, -bm25(search) / 2 AS score FROM search WHERE search MATCH ?
            ORDER BY score DESC, rowid LIMIT ?
        )
        SELECT file_id, source, start, text, score FROM matches
        JOIN passages ON passages.id = matches.rowid JOIN files ON files.id = file_id
        ORDER BY score DESC, passages.id
        """,
        [" OR ".join(f'"{phrase}"' for phrase in phrases), count],
    )
    return list(itertools.starmap(Passage, rows))


def load_indexed_document(connection: sqlite3.Connection, file_id: int) -> Document:
    """Returns the document as it was when it was indexed."""
    query = "SELECT source, page_offsets FROM files WHERE id = ?"
    source, page_offsets = connection.execute(query, [file_id]).fetchone()
    query = "SELECT text FROM passages WHERE file_id = ? ORDER BY start"
    text = "".join(passage for [passage] in connection.execute(query, [file_id]))
    return Document(text, source, tuple(json.loads(page_offsets)))


def _split_terms(question: str) -> list[str]:
    """Returns the words, with "" for each stop word. They contain none of FTS5's syntax."""
    words = _WORD.findall(unicodedata.normalize("NFC", question))[:MAX_QUESTION_TOKENS]

    def is_stop_word(word: str) -> bool:
        is_acronym = len(word) > 1 and word.isupper() and not question.isupper()
        return word.lower() in _STOP_WORDS and not is_acronym

    terms = ["" if is_stop_word(word) else word.lower() for word in words]
    return terms if any(terms) else words


def _select_terms(connection: sqlite3.Connection, terms: list[str]) -> list[str]:
    """Replaces with "" the terms that match nothing, and those that exceed `_MAX_MATCHES`."""
    query = "SELECT count(*) FROM (SELECT 1 FROM search WHERE search MATCH ? LIMIT ?)"
    counts = {
        term: connection.execute(query, [f'"{term}"', _MAX_MATCHES + 1]).fetchone()[0]
        for term in dict.fromkeys(filter(None, terms))
    }
    ordered = sorted((term for term in counts if counts[term]), key=counts.__getitem__)
    totals = itertools.accumulate(counts[term] for term in ordered)
    selected = ordered[: max(1, sum(total <= _MAX_MATCHES for total in totals))]
    return [term if term in selected else "" for term in terms]
