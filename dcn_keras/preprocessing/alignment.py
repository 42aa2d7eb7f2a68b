"""Alignment of labels with their contexts."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from absl import logging

from dcn_keras.data.records import Label, Record

_MAX_LOGGED_IDS = 20
# An annotator's selection can cut its first or last word. The words in between identify it.
_MIN_SELECTION_WORDS = 3
# Thai, Lao, Myanmar, Khmer, kana and Han: any character can begin or end a word.
_UNSPACED_SCRIPT = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U0003ffff]"
)
_HANGUL_SYLLABLE = re.compile("[\uac00-\ud7a3]")
_INSIDE_NUMBER = re.compile(r"(?<=\d)[.,]\d|(?<=\d[.,])\d")


def align(records: Sequence[Record]) -> list[Record]:
    """Returns the trainable records, with offsets that match their labels' text.

    A wrong offset moves to the nearest match. A question none of whose answers occurs in its
    context is dropped. Each of the two is logged in one line.
    """
    aligned_records, dropped_ids, moved_count = [], [], 0
    for record in records:
        labels = []
        for label in record.answers or ():
            if located_label := locate(label, record.context):
                labels.append(located_label)
                if label.start is not None:
                    moved_count += not record.context.startswith(label.text, label.start)
        if labels or not record.answers:
            aligned_records.append(record._replace(answers=tuple(labels)))
        else:
            dropped_ids.append(record.id)
    if moved_count:
        logging.warning("Moved %d wrong answer offsets to the nearest match.", moved_count)
    if dropped_ids:
        logging.warning(
            "Left out %d questions whose answer is not in their context as whole words: %s%s",
            len(dropped_ids),
            ", ".join(dropped_ids[:_MAX_LOGGED_IDS]),
            ", ..." if len(dropped_ids) > _MAX_LOGGED_IDS else "",
        )
    return aligned_records


def locate(label: Label, context: str) -> Label | None:
    """Returns `label` as it occurs in `context`, without surrounding whitespace, or None.

    A correct offset is kept, even inside a word. Otherwise the result is the whole-word match
    nearest to the offset. Whitespace may differ, and so may case if no match has the same case.
    Only a label with an offset and at least three words may match with partial outer words.
    """
    text = label.text.strip()
    if not text:
        return None
    expected_start = (label.start or 0) + len(label.text) - len(label.text.lstrip())
    if label.start is not None and context.startswith(text, expected_start):
        return Label(text, expected_start)

    pattern = r"\s+".join(map(re.escape, text.split()))
    is_selection = label.start is not None and len(text.split()) >= _MIN_SELECTION_WORDS
    for flags in (re.NOFLAG, re.IGNORECASE):
        regex = re.compile(pattern, flags)
        matches = list(_find_whole_words(regex, context))
        if not matches and is_selection:
            matches = list(regex.finditer(context))
        if matches:
            nearest = min(matches, key=lambda match: abs(match.start() - expected_start))
            return Label(nearest[0], nearest.start())
    return None


def _find_whole_words(pattern: re.Pattern[str], context: str) -> Iterator[re.Match[str]]:
    position = 0
    while match := pattern.search(context, position):
        is_whole = _is_whole_words(context, *match.span())
        position = match.end() if is_whole else match.start() + 1
        if is_whole:
            yield match


def _is_whole_words(context: str, start: int, end: int) -> bool:
    before, after = context[max(start - 1, 0) : start], context[end : end + 1]
    if _INSIDE_NUMBER.match(context, start) or _INSIDE_NUMBER.match(context, end):
        return False
    if not any(map(str.isalnum, context[start:end])):  # Such as the hyphen of "well-known".
        return not (_is_word_character(before) and _is_word_character(after))
    splits_first_word = _is_word_character(before) and _is_word_character(context[start])
    splits_last_word = _is_word_character(context[end - 1]) and _is_word_character(after)
    # Korean attaches particles to the end of a noun.
    return not splits_first_word and (not splits_last_word or bool(_HANGUL_SYLLABLE.match(after)))


def _is_word_character(character: str) -> bool:
    """Returns whether it is a letter, mark or digit of a script that has spaces between words."""
    if not character or _UNSPACED_SCRIPT.match(character):
        return False
    return unicodedata.category(character)[0] in "LMN"
