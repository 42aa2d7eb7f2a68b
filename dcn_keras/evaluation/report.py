"""The evaluation report: one HTML page without scripts or external resources."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from dcn_keras.data.records import Label
from dcn_keras.evaluation import breakdowns
from dcn_keras.evaluation.breakdowns import GroupMetrics, ScoredPrediction
from dcn_keras.preprocessing.alignment import locate
from dcn_keras.utils.html import highlight_spans

_MAX_ERROR_COUNT = 25
_PREDICTED_STYLE = "background:#ffd2c4;color:#111"
_EXPECTED_STYLE = "text-decoration:underline #12824a 3px;text-underline-offset:3px"
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Evaluation report</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70em; margin: 2em auto; padding: 0 1em }
main { display: grid; gap: 0 3em; grid-template-columns: repeat(auto-fit, minmax(28em, 1fr)) }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .1em .5em; text-align: right; white-space: nowrap }
tr > :first-child { text-align: left; padding-left: 0 }
td:last-child { width: 35% }
thead { border-bottom: 1px solid #aaa }
h2 { font-size: 1.1em; margin: 1.5em 0 .3em }
h3 { font-size: 1em; margin: 1em 0 0 }
small { color: #555 }
article { border-top: 1px solid #ddd; margin-top: 1em; overflow-wrap: anywhere }
.bar { position: relative; height: .8em; background: #eee }
.bar > * { position: absolute; left: 0; height: 100%; background: #5b9bd0 }
.bar > b { width: 2px; background: #111; outline: 1px solid #fff }
</style>
"""


def render_report(metrics: Mapping[str, float], predictions: Sequence[ScoredPrediction]) -> str:
    """Returns the page for the overall `metrics` and the predictions behind them."""
    summary = "F1 {f1:.1f} and exact match {exact_match:.1f}, on {total:,} questions".format(
        **metrics
    )
    notes = ["The bars show F1, and ± is its approximate 95% interval."]
    if "missing" in metrics:
        notes.append(f"{metrics['missing']:,} questions have no prediction, and score 0.")
    if "best_threshold" in metrics:
        notes.append(
            f"The best no_answer_threshold is {metrics['best_threshold']:.6g}, "
            f"with F1 {metrics['best_f1']:.1f}."
        )
    sections = [
        _render_section(title, ["F1", "±"], map(_render_f1_row, groups))
        for title, groups in breakdowns.compute_breakdowns(predictions).items()
    ]
    if bins := breakdowns.compute_calibration(predictions):
        sections.append(_render_calibration(bins))
    else:
        notes.append("Iterations and calibration need a model, not a file of predictions.")
    errors = [
        _render_error(prediction)
        for prediction in breakdowns.find_worst_errors(predictions, _MAX_ERROR_COUNT)
    ]
    legend = (
        f'<span style="{_PREDICTED_STYLE}">Predicted</span> and '
        f'<span style="{_EXPECTED_STYLE}">expected</span>'
    )
    page = [
        f"{_HEAD}<h1>{summary}</h1><p>{' '.join(notes)}</p><main>",
        *sections,
        "</main><h2>The worst errors</h2>",
        f"<p>Lowest F1 first, then highest score. {legend}.</p>" if errors else "<p>None.</p>",
        *errors,
    ]
    return "\n".join(page)


def _render_section(
    title: str, columns: list[str], rows: Iterable[list[str]], note: str = ""
) -> str:
    head = "".join(f"<th>{name}</th>" for name in ("", "Questions", "Exact", *columns, ""))
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    table = f"<table><thead><tr>{head}</tr></thead>{body}</table>"
    return f"<section><h2>{title}</h2>{table}<small>{note}</small></section>"


def _format_cells(group: GroupMetrics, *percentages: float) -> list[str]:
    return [
        group.name,
        f"{group.total:,}",
        *(f"{x:.1f}" for x in (group.exact_match, *percentages)),
    ]


def _render_bar(percent: float, marker: str = "") -> str:
    return f'<div class="bar"><i style="width:{percent:.1f}%"></i>{marker}</div>'


def _render_f1_row(group: GroupMetrics) -> list[str]:
    return [*_format_cells(group, group.f1, group.f1_margin), _render_bar(group.f1)]


def _render_calibration(bins: list[tuple[float, GroupMetrics]]) -> str:
    weighted_gap = sum(group.total * abs(mean - group.exact_match) for mean, group in bins)
    error = weighted_gap / sum(group.total for _, group in bins)
    rows = (
        [
            *_format_cells(group, mean),
            _render_bar(group.exact_match, f'<b style="left:{mean:.1f}%"></b>'),
        ]
        for mean, group in bins
    )
    note = (
        "Here the bars show exact match, and the marks the mean score. They meet where scores "
        f"are calibrated. Their mean gap (the expected calibration error) is {error:.1f} points."
    )
    return _render_section("Calibration, by score", ["Mean score"], rows, note)


def _render_error(prediction: ScoredPrediction) -> str:
    record, answer = prediction.record, prediction.answer
    spans = {}
    predicted = [Label(prediction.text, answer.start if answer else None)]
    for style, labels in ((_PREDICTED_STYLE, predicted), (_EXPECTED_STYLE, record.answers or ())):
        located_labels = (locate(label, record.context) for label in labels)
        if span := record._replace(answers=tuple(filter(None, located_labels))).span:
            spans[style] = span
    expected = " | ".join(dict.fromkeys(label.text for label in record.answers or ()))
    details = [
        f"Predicted: {prediction.text or '(no answer)'}"
        + (f" ({answer.score:.2f})" if answer else ""),
        f"Expected: {expected or '(no answer)'}",
        f"F1 {100 * prediction.f1:.0f}",
        f"Id {record.id}",
    ]
    return (
        f'<article><h3 dir="auto">{escape(record.question)}</h3>'
        f"<small>{escape(' · '.join(details))}</small>"
        f"{highlight_spans(record.context, spans)}</article>"
    )
