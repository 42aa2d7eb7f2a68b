"""Renders label-value pairs, clauses and table rows as text."""

import re

from recipes.synthetic import grammar
from recipes.synthetic.document import remove_markers
from recipes.synthetic.values import ValueGenerator

# Each layout is a template for one pair and a separator between pairs.
_PAIR_LAYOUTS = (
    *[("{}: {}", "\n")] * 6,
    *[("{:<24} {}", "\n")] * 2,
    ("{}: {}", "   "),
    ("{}: {}", " | "),
    ("{}: {}", "; "),
    ("{}: {}", ", "),
    ("{}: {}.", " "),
    ("{}\n{}", "\n\n"),
    ("{} {}", " "),
    ("{} - {}", "\n"),
    ("- {}: {}", "\n"),
    ("• {}: {}", "\n"),
    ("**{}:** {}", "\n"),
    ("| {} | {} |", "\n"),
    ("{} ..... {}", "\n"),
    ("{} = {}", "\n"),
)


def render_pairs(values: ValueGenerator, pairs: list[tuple[str, str]]) -> str:
    """Returns `pairs` of label and value in one random layout."""
    if pairs and values.draw_boolean(0.05):
        keys = [re.sub(r"\W+", "_", label.lower().replace("#", "no")) for label, _ in pairs]
        members = [f'  "{k.strip("_")}": "{v}"' for k, (_, v) in zip(keys, pairs, strict=True)]
        return "{\n" + ",\n".join(members) + "\n}"
    template, separator = values.rng.choice(_PAIR_LAYOUTS)
    set_case = values.rng.choice([grammar.capitalize_first, str.upper, str.title])
    return separator.join(template.format(set_case(k.rstrip(":")), v) for k, v in pairs)


def render_prose(values: ValueGenerator, clauses: list[str], filler_probability: float) -> str:
    """Joins `clauses` into sentences, with connectives and filler."""
    sentences: list[str] = []
    remaining = clauses[::-1]
    while remaining:
        sentence = remaining.pop()
        if remaining and values.draw_boolean(0.3):
            sentence += values.sample_text(", and | and |; | - ") + _lower_first(remaining.pop())
        elif sentences and values.draw_boolean(0.15):
            sentence = f"{values.sample_phrase('connective')} {_lower_first(sentence)}"
        sentences.append(sentence + ".")
        if values.draw_boolean(filler_probability):
            sentences.append(values.sample_phrase("filler"))
    return " ".join(sentences)


def render_table(values: ValueGenerator, header: list[str], rows: list[list[str]]) -> str:
    """Returns a Markdown, CSV, delimited or aligned table."""
    lines = [[grammar.capitalize_first(label) for label in header], *rows]
    match values.sample_text("markdown|markdown|csv|delimited|aligned|aligned"):
        case "markdown":
            lines.insert(1, ["---"] * len(header))
            return "\n".join(f"| {' | '.join(line)} |" for line in lines)
        case "csv":
            return "\n".join(",".join(f'"{c}"' if "," in c else c for c in line) for line in lines)
        case "delimited":
            return "\n".join(map(values.rng.choice(["\t", " | ", "; "]).join, lines))
    widths = [max(len(remove_markers(c)) for c in column) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell + " " * (width - len(remove_markers(cell)))
            for cell, width in zip(line, widths, strict=True)
        ).rstrip()
        for line in lines
    )


def join_blocks(blocks: list[str]) -> str:
    """Joins the non-empty `blocks` with blank lines."""
    return "\n\n".join(filter(None, blocks))


def _lower_first(clause: str) -> str:
    return clause if re.match(r"I\b|[A-Z]{2}", clause) else clause[:1].lower() + clause[1:]
