"""Perturbs training inputs in the ways in which real questions and documents vary."""

import re
import zlib

import numpy as np

from dcn_keras.layers.layout import CAPITALIZED, COLUMN_GAP, LAYOUT_STRIDE, LINE_BREAK, SPACE

_FUNCTION_WORDS = re.compile(r"(?<=\s)(?:a|an|the|is|are|was|were|do|does|did)\s", re.IGNORECASE)
_WRAPPED_LINE_TOKENS = 10, 22


def shorten_question(question: str) -> str:
    """Removes the question mark and, from half of all questions, articles and auxiliaries."""
    shortened = question.rstrip("? ")
    if zlib.crc32(question.encode()) % 2:
        shortened = _FUNCTION_WORDS.sub("", shortened)
    return shortened if any(map(str.isalnum, shortened)) else question


def perturb_layout(ids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Lowercases a document, joins its lines or wraps them, by changing its layout features."""
    layouts, indices = np.divmod(ids, LAYOUT_STRIDE)
    is_capitalized, separators = np.divmod(layouts, CAPITALIZED)
    match rng.integers(3):
        case 0:
            is_capitalized[:] = 0
        case 1:
            separators[separators >= COLUMN_GAP] = SPACE
        case _:
            line_tokens, line_start = rng.integers(*_WRAPPED_LINE_TOKENS), 0
            for index, separator in enumerate(separators.tolist()):
                if separator == LINE_BREAK or (
                    separator == SPACE and index - line_start >= line_tokens
                ):
                    separators[index], line_start = LINE_BREAK, index
    return indices + LAYOUT_STRIDE * (separators + CAPITALIZED * is_capitalized)
