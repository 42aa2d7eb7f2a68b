"""Plain text."""

import re

from bs4 import UnicodeDammit

from dcn_keras.documents.limits import UnreadableContentError

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_MAX_CONTROL_FRACTION = 0.05  # Random bytes have 0.1.
_SAMPLE_CHARACTERS = 8192


def extract_text(content: bytes, charset: str | None = None, is_html: bool = False) -> str:
    """Decodes `content`, with line feeds as its line endings.

    The encoding is `charset` or the byte order mark's, or else UTF-8, or else Windows-1252.
    HTML can declare its own.
    """
    if not content:
        return ""
    encodings = ["utf-8"] if is_html else ["utf-8", "windows-1252"]
    decoder = UnicodeDammit(
        content, [charset] if charset else [], is_html=is_html, user_encodings=encodings
    )
    text = decoder.unicode_markup or ""
    sample = text[:_SAMPLE_CHARACTERS]
    if len(_CONTROL_CHARACTER.findall(sample)) > _MAX_CONTROL_FRACTION * len(sample):
        raise UnreadableContentError("binary data, or UTF-16 without a byte order mark")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")
