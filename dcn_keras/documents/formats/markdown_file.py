"""Markdown: CommonMark with GitHub's tables."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

from dcn_keras.documents.formats import html_file, text_file
from dcn_keras.documents.limits import validate_length

# Line breaks are kept, because consecutive lines are often separate fields.
_PARSER = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
_OPENING_TAG = re.compile(r"<(?!br\b|hr\b|wbr\b)([\w-]+)>", re.IGNORECASE)


def extract_text(content: bytes) -> str:
    """Returns the text of the rendered document."""
    text = text_file.extract_text(content)
    validate_length(len(text))
    tokens = _PARSER.parse(text)
    for token in tokens:
        _keep_unclosed_tags(token.children or [])
    return html_file.convert_html(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _keep_unclosed_tags(tokens: list[Token]) -> None:
    """Converts placeholders such as `<name>` to text. As HTML, `<script>` would hide the rest."""
    tags = [token for token in tokens if token.type == "html_inline"]
    contents = {tag.content.lower() for tag in tags}
    for tag in tags:
        match = _OPENING_TAG.fullmatch(tag.content)
        if match and f"</{match[1].lower()}>" not in contents:
            tag.type = "text"
