"""The text layer of a PDF file."""

import contextlib
import itertools
import re
import threading

import pypdfium2
from pypdfium2 import raw

from dcn_keras.documents.limits import UnreadableContentError, validate_length

_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents.
_SPACES = re.compile(r" (?<=\S )(?!(?<=\. )\.) *(?=\S)")  # Between words, except two dots.
_DOT_LEADER = re.compile(r"[ \t]?(?:\. ?){5,}[ \t]*")  # The model would read each dot as a token.
_MIN_CELL_GAP = 0.9  # In line heights. A space between words is about 0.25.
# PDFium joins a word that is hyphenated at the end of a line, and marks the hyphen.
_HYPHEN = "[\x02\ufffe]"
_LONG_LINE_LENGTH, _FULL_LINE_LENGTH = 50, 80


def extract_text(content: bytes) -> list[str]:
    """Returns the text of each page."""
    pages, character_count = [], 0
    with _LOCK, contextlib.closing(_open_document(content)) as document:
        for page in document:
            with contextlib.closing(page):
                pages.append(_join_wrapped_lines(_read_page(page.get_textpage())))
            character_count += len(pages[-1])
            validate_length(character_count)
    if not any(pages):
        raise UnreadableContentError("no text layer; a scan needs OCR")
    return pages


def _open_document(content: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableContentError("encrypted") from None
        raise


def _read_page(page: pypdfium2.PdfTextPage) -> str:
    """Returns the text, with a tab for each gap that is wide enough to separate table cells."""
    handle, count = page.raw, page.count_chars()
    text = page.get_text_range()
    if len(text) != count:  # Offsets in `text` must be PDFium's character indices.
        text = "".join(chr(raw.FPDFText_GetUnicode(handle, index)) for index in range(count))
    left, right = raw.FS_RECTF(), raw.FS_RECTF()

    def replace_spaces(match: re.Match[str]) -> str:
        raw.FPDFText_GetLooseCharBox(handle, match.start() - 1, left)
        raw.FPDFText_GetLooseCharBox(handle, match.end(), right)
        gap = right.left - left.right
        return "\t" if gap > _MIN_CELL_GAP * (left.top - left.bottom) else " "

    text = _DOT_LEADER.sub("\t", _SPACES.sub(replace_spaces, text)).replace("\0", "")
    text = re.sub(_HYPHEN, "-", re.sub(f"{_HYPHEN}(?<=[a-z].)(?=[a-z])", "", text))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Joins surrogates.


def _join_wrapped_lines(text: str) -> str:
    """Replaces the line breaks inside sentences with spaces."""
    lines = [line.strip() for line in text.splitlines()]
    parts = lines[:1]
    for previous, line in itertools.pairwise(lines):
        parts += " " if _is_wrapped(previous, line) else "\n", line
    return "".join(parts).strip()


def _is_wrapped(line: str, next_line: str) -> bool:
    if len(line) < _LONG_LINE_LENGTH or "\t" in line or "\t" in next_line:
        return False
    is_unfinished = len(line) >= _FULL_LINE_LENGTH and (line[-1].islower() or line[-1] == ",")
    is_field = ":" in next_line[:30]  # Such as "Due date: 1 May".
    return next_line[:1].islower() or (is_unfinished and next_line[:1].isalpha() and not is_field)
