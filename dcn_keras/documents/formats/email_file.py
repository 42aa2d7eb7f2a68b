"""E-mail messages in the .eml format."""

import codecs
import email
import email.policy
from typing import Any

from dcn_keras.documents.formats import html_file, text_file
from dcn_keras.documents.limits import UnreadableContentError

_HEADERS = "From", "To", "Cc", "Date", "Subject"
_ENCRYPTED_TYPES = "multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"


def extract_text(content: bytes) -> str:
    """Returns the main headers, the body, forwarded messages and the names of attachments."""
    content = content.removeprefix(codecs.BOM_UTF8).lstrip()
    return _convert_message(email.message_from_bytes(content, policy=email.policy.default))


def _convert_message(message: Any) -> str:
    headers = "".join(f"{name}: {message[name]}\n" for name in _HEADERS if message[name])
    return f"{headers}\n{_convert_part(message)}".strip()


def _convert_part(part: Any) -> str:
    content_type = part.get_content_type()
    if content_type in _ENCRYPTED_TYPES:
        raise UnreadableContentError("encrypted")
    if content_type == "message/rfc822":
        return _convert_message(part.get_content())
    if part.is_multipart():
        if content_type == "multipart/alternative":  # The last one is the richest.
            return next(filter(None, map(_convert_part, reversed(part.get_payload()))), "")
        return "\n\n".join(filter(None, map(_convert_part, part.get_payload())))
    if part.is_attachment() or content_type not in ("text/plain", "text/html"):
        return f"Attachment: {part.get_filename()}" if part.get_filename() else ""
    text = text_file.extract_text(part.get_payload(decode=True), part.get_content_charset())
    return html_file.convert_html(text) if content_type == "text/html" else text.strip()
