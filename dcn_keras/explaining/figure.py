"""The paper's figure of the decoder's iterations, above a heatmap of the coattention."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from absl import logging
from matplotlib import font_manager
from matplotlib.colors import PowerNorm, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dcn_keras.answer import Answer
from dcn_keras.explaining.trace import Trace

MAX_WORDS = 56
_NEIGHBOR_COUNT = 3  # On each side of a word that gets its own column.
_START_COLOR, _END_COLOR, _SPAN_COLOR = "#1f6fb2", "#d9641e", "#ffe08a"
_READ_COLOR, _DROPPED_COLOR = "#3a9278", "#dddddd"
# In inches.
_FIGURE_WIDTH, _TITLE_HEIGHT, _LABEL_HEIGHT = 12.0, 0.9, 1.5
_ITERATION_HEIGHT, _ROW_HEIGHT, _SELECTION_MARGIN = 1.0, 0.17, 0.8
_STYLE: Any = {
    "font.size": 9,
    "svg.fonttype": "none",  # Writes text elements, which the viewer renders in its own fonts.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
}


def render_figure(
    question: str, answer: Answer, traces: Sequence[Trace], file_format: str
) -> bytes:
    """Returns the figure in `file_format`, with one panel for each trace."""
    title = f"{_format_text(question, 120)}\n→ {_describe_answer(answer)}"
    texts = [title, *(word for trace in traces for word in trace.words)]
    families, missing = _find_fonts(set(_format_text(" ".join(texts))))
    if missing and file_format != "svg":
        logging.warning("No installed font has %s. Save as SVG or HTML instead.", min(missing))

    with matplotlib.rc_context(_STYLE | {"font.family": families}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        heights = [
            sum(_get_heights(trace)) + _LABEL_HEIGHT + _SELECTION_MARGIN * bool(trace.stage_count)
            for trace in traces
        ]
        figure = Figure((_FIGURE_WIDTH, _TITLE_HEIGHT + sum(heights)), layout="constrained")
        figure.suptitle(title, x=0.01, ha="left", size=13)
        panels = figure.subfigures(len(traces), height_ratios=heights, squeeze=False)[:, 0]
        for number, (panel, trace) in enumerate(zip(panels, traces, strict=True), 1):
            _draw_trace(panel, trace, f"Model {number}, " if len(traces) > 1 else "")
        file = io.BytesIO()
        figure.savefig(file, format=file_format, dpi=110)
    return file.getvalue()


def find_column_starts(trace: Trace) -> np.ndarray:
    """Returns the index of each column's first word. Runs of low-weight words share a column."""
    weights = np.vstack([trace.starts, trace.ends]).max(axis=0)
    if trace.over_document is not None:
        weights = np.maximum(weights, trace.over_document.max(axis=0) / 10)
    for span in trace.guesses:
        weights[[span.first, span.last]] = 2
    is_shown = np.arange(len(weights)) == 0
    for index in np.argsort(-weights, kind="stable"):
        if is_shown.sum() >= MAX_WORDS and weights[index] < 2:
            break
        is_shown[max(index - _NEIGHBOR_COUNT, 0) : index + _NEIGHBOR_COUNT + 1] = True
    return np.flatnonzero(is_shown | np.roll(is_shown, 1))


def _describe_answer(answer: Answer) -> str:
    if answer.answer:
        return f"{_format_text(answer.answer, 100)}  (score {answer.score:.2f})"
    best_span = _format_text(vars(answer)["best_span_text"], 60)
    return f"No answer  (no_answer_score {answer.no_answer_score:.2f}; best span: {best_span})"


def _get_attention(trace: Trace) -> tuple[str, np.ndarray] | None:
    """Returns the heatmap's title and its values (question words, words)."""
    if trace.over_document is not None:
        return "Coattention: each question word's attention over the context", trace.over_document
    if trace.over_question is not None:
        return "Attention: each context word's attention over the question", trace.over_question.T
    return None


def _get_heights(trace: Trace) -> list[float]:
    """Returns the heights of the axes: token selection, the iterations and the heatmap."""
    selection = [_ROW_HEIGHT * (trace.stage_count + 1)] if trace.stage_count else []
    attention = [_ROW_HEIGHT * len(trace.question_words)] if _get_attention(trace) else []
    return selection + [_ITERATION_HEIGHT] * len(trace.guesses) + attention


def _get_iteration_name(trace: Trace, index: int) -> str:
    if trace.stage_count is None:
        return f"Iteration {index + 1}"
    return f"Stage {index}" if index else "Selector"


def _draw_trace(panel: Any, trace: Trace, prefix: str) -> None:
    column_starts, heights = find_column_starts(trace), _get_heights(trace)
    axes = panel.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    if trace.stage_count:
        _draw_selection(axes[0], trace, trace.stage_count, prefix)
        axes = axes[1:]
    _draw_iterations(axes, trace, column_starts, prefix)

    if attention := _get_attention(trace):
        title, weights = attention
        weights = np.maximum.reduceat(weights, column_starts, axis=1)
        style = {"cmap": "Purples", "norm": PowerNorm(0.5, 0, 1), "interpolation": "nearest"}
        image = axes[-1].imshow(weights, aspect="auto", **style)
        panel.colorbar(image, cax=axes[-1].inset_axes((1.01, 0, 0.01, 1)), ticks=[0, 0.1, 0.5, 1])
        words = ["(sentinel)", *(_format_text(word, 16) for word in trace.question_words[1:])]
        axes[-1].set_yticks(range(len(words)), words)
        axes[-1].set_title(title)

    for axis in axes:
        axis.set(xlim=(-0.5, len(column_starts) - 0.5), xticks=[])
    word_counts = np.diff(column_starts, append=len(trace.words))
    labels = [
        _format_text(trace.words[start], 16) if count == 1 else f"[{count} words]"
        for start, count in zip(column_starts, word_counts, strict=True)
    ]
    # The tick labels are between the bars and the heatmap, so that they label both.
    axis = axes[len(trace.guesses) - 1]
    axis.set_xticks(range(len(labels)), ["(no answer)", *labels[1:]], rotation=90)
    for label, count in zip(axis.get_xticklabels(), word_counts, strict=True):
        label.set_color("black" if count == 1 else "0.55")


def _draw_selection(axis: Any, trace: Trace, stage_count: int, prefix: str) -> None:
    """Draws the words that each stage of a cascade read, over the whole window."""
    word_count, last_stage = len(trace.words) - 1, len(trace.guesses) - 1
    colors = np.where(trace.is_read[:, 1:, None], to_rgba(_READ_COLOR), to_rgba(_DROPPED_COLOR))
    axis.imshow(colors, aspect="auto", interpolation="nearest")
    for index, span in enumerate(trace.guesses):
        axis.axhline(index + 0.5, color="white", linewidth=1.5)
        axis.barh(index, span.last - span.first + 1, 0.4, span.first - 1.5, color=_SPAN_COLOR)
    for index in range(last_stage + 1, stage_count + 1):
        axis.text((word_count - 1) / 2, index, "skipped", ha="center", va="center", color="0.45")
    names = [_get_iteration_name(trace, index) for index in range(stage_count + 1)]
    axis.set_yticks(range(len(names)), names)
    outcome = (
        f"Early exit after stage {last_stage} of {stage_count}"
        if last_stage < stage_count
        else "No early exit"
    )
    title = f"{prefix}Token selection: the words read (green) in the whole window. {outcome}."
    axis.set(title=title, xlim=(-0.5, word_count - 0.5), ylim=(stage_count + 0.5, -0.5), xticks=[])


def _draw_iterations(axes: Any, trace: Trace, column_starts: np.ndarray, prefix: str) -> None:
    columns = np.arange(len(column_starts))
    starts, ends, is_read = (
        np.maximum.reduceat(values, column_starts, axis=1)
        for values in (trace.starts, trace.ends, trace.is_read)
    )
    y_limit = np.ceil(10 * max(starts.max(), ends.max()).clip(0.1, 1)) / 10
    for index, (axis, span) in enumerate(zip(axes, trace.guesses, strict=False)):
        for column in np.flatnonzero(~is_read[index]):
            axis.axvspan(column - 0.5, column + 0.5, color=_DROPPED_COLOR, linewidth=0)
        first, last = np.searchsorted(column_starts, [span.first, span.last])
        axis.axvspan(first - 0.5, last + 0.5, color=_SPAN_COLOR, alpha=0.6, linewidth=0)
        axis.bar(columns, starts[index], color=_START_COLOR)
        axis.bar(columns, -ends[index], color=_END_COLOR)
        axis.axhline(0, color="0.5", linewidth=0.5)
        name = prefix + _get_iteration_name(trace, index)
        if trace.stage_count:
            name += f" ({trace.token_counts[index]} tokens)"
        title = f"{name}: {_format_text(span.text, 70)}"
        axis.set(title=title, ylim=(-y_limit, y_limit))
        axis.set_yticks([-y_limit, 0, y_limit], [f"{y_limit:g}", "0", f"{y_limit:g}"])

    colors = {"start": _START_COLOR, "end": _END_COLOR}
    if not is_read.all():
        colors["dropped"] = _DROPPED_COLOR
    handles = [Patch(color=color, label=label) for label, color in colors.items()]
    placement = {"loc": "lower right", "bbox_to_anchor": (1, 0.95), "ncols": len(handles)}
    axes[0].legend(handles=handles, frameon=False, **placement)


def _format_text(text: str, max_length: int | None = None) -> str:
    """Returns `text` as one line of printable characters, truncated to `max_length`."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return text if max_length is None or len(text) <= max_length else text[: max_length - 1] + "…"


def _find_fonts(characters: set[str]) -> tuple[list[str], set[str]]:
    """Returns installed font families that cover `characters`, and the uncovered characters."""
    families = []
    fonts = [font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name]
    for font in sorted(fonts, key=lambda font: (font.name != "DejaVu Sans", font.fname)):
        if not characters:
            break
        get_glyph_index = font_manager.get_font(font.fname).get_char_index
        if covered := {character for character in characters if get_glyph_index(ord(character))}:
            families.append(font.name)
            characters = characters - covered
    return [*families, "sans-serif"], characters
