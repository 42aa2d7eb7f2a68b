"""Escaped HTML for a text with highlighted spans."""

import html
import itertools
from collections.abc import Mapping

ANSWER_STYLE = "background:#ffe08a;color:#111"
_CONTEXT_CHARACTERS = 400  # Shown on each side of a span.
# The classes stop MathJax in a notebook from typesetting the text between two dollar signs.
_OPENING_TAG = '<div class="tex2jax_ignore mathjax_ignore" dir="auto" style="white-space:pre-wrap">'


def highlight_spans(text: str, styles: Mapping[str, tuple[int, int]]) -> str:
    """Returns `text` as HTML, truncated to the characters near the spans.

    Args:
        text: Plain text.
        styles: Code point ranges, which may overlap, by the CSS style to apply to each.
    """
    spans = {style: span for style, span in styles.items() if span[0] < span[1]}
    boundaries = sorted({0, len(text), *itertools.chain(*spans.values())})
    parts = []
    for segment_start, segment_end in itertools.pairwise(boundaries):
        segment = text[segment_start:segment_end]
        if css := ";".join(s for s, (start, end) in spans.items() if start <= segment_start < end):
            parts.append(
                f'<mark style="background:none;color:inherit;{css}">{html.escape(segment)}</mark>'
            )
            continue
        if len(segment) > 2 * _CONTEXT_CHARACTERS:
            head = segment[:_CONTEXT_CHARACTERS] if segment_start or not spans else ""
            tail = segment[-_CONTEXT_CHARACTERS:] if segment_end < len(text) else ""
            segment = f"{head} … {tail}"
        parts.append(html.escape(segment))
    return f"{_OPENING_TAG}{''.join(parts)}</div>"
