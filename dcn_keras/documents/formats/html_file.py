"""HTML, without its markup, scripts and hidden elements."""

import re
from collections.abc import Mapping

from lxml import etree

from dcn_keras.documents.formats import text_file
from dcn_keras.documents.formats.layout import TextLayout

_IGNORED_TAGS = {
    *("script", "style", "noscript", "template", "svg", "iframe", "noembed", "noframes"),
    *("nav", "datalist", "xml"),
}
_BLOCK_TAGS = {
    *("address", "article", "aside", "blockquote", "body", "br", "button", "caption", "center"),
    *("dd", "details", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "legend", "li", "main", "ol", "option"),
    *("p", "pre", "section", "summary", "table", "textarea", "title", "ul"),
}
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)


def extract_text(content: bytes) -> str:
    """Returns the visible text of a page."""
    return convert_html(text_file.extract_text(content, is_html=True))


def convert_html(markup: str) -> str:
    """Returns the visible text of `markup`."""
    if not markup.strip():
        return ""
    parser = etree.HTMLParser(target=_TextTarget(), encoding="utf-8", huge_tree=True)
    return etree.fromstring(markup.encode(), parser)


class _TextTarget:
    """An lxml parser target. The parser balances its `start` and `end` calls."""

    def __init__(self) -> None:
        self._layout = TextLayout()
        self._hidden_depth = 0
        self._preformatted_depth = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self._hidden_depth or tag in _IGNORED_TAGS or _is_hidden(tag, attributes):
            self._hidden_depth += 1
        elif tag == "tr":
            self._layout.start_row()
        elif tag in ("td", "th"):
            self._layout.start_cell()
        elif tag in _BLOCK_TAGS:
            self._layout.break_line()
            self._preformatted_depth += tag == "pre"

    def end(self, tag: str) -> None:
        if self._hidden_depth:
            self._hidden_depth -= 1
        elif tag == "tr":
            self._layout.end_row()
        elif tag in _BLOCK_TAGS:
            self._layout.break_line()
            self._preformatted_depth -= tag == "pre"

    def data(self, text: str) -> None:
        if self._hidden_depth:
            return
        if self._preformatted_depth:
            self._layout.add_verbatim(text)
        else:
            self._layout.add_text(text)

    def close(self) -> str:
        return self._layout.get_text()


def _is_hidden(tag: str, attributes: Mapping[str, str]) -> bool:
    if not attributes or tag in ("html", "body"):  # Some pages hide these until a script has run.
        return False
    return "hidden" in attributes or bool(_HIDDEN_STYLE.search(attributes.get("style", "")))
