"""Patterns with nested alternatives, and the data files that hold them.

`a|b` gives alternatives, `[...]` groups them, `{name}` is a slot and `~` stands for a value.
"""

import functools
import itertools
import pathlib
import random
import re

type Alternatives = list[list[str | Alternatives]]


@functools.cache
def read_rows(file_name: str) -> list[list[str]]:
    """Returns the rows of a data file whose columns are separated by ` ; `."""
    text = (pathlib.Path(__file__).parent / "data" / file_name).read_text(encoding="utf-8")
    return [line.split(" ; ") for line in text.splitlines() if line and not line.startswith("#")]


@functools.cache
def load_phrases() -> dict[str, str]:
    """Returns the named patterns of phrases.txt."""
    phrases: dict[str, list[str]] = {}
    for name, pattern in read_rows("phrases.txt"):
        phrases.setdefault(name, []).append(pattern)
    return {name: "|".join(patterns) for name, patterns in phrases.items()}


@functools.cache
def _parse_pattern(pattern: str) -> Alternatives:
    stack: list[Alternatives] = [[[]]]
    for token in re.split(r"([\[\]|])", pattern):
        if token == "[":
            stack.append([[]])
        elif token == "]":
            group = stack.pop()
            stack[-1][-1].append(group)
        elif token == "|":
            stack[-1].append([])
        elif token:
            stack[-1][-1].append(token)
    if len(stack) != 1:
        raise ValueError(f"Unbalanced brackets in pattern {pattern!r}.")
    return stack[0]


def sample_pattern(rng: random.Random, pattern: str) -> str:
    """Returns a random expansion of `pattern`, with its slots unfilled."""

    def sample_node(node: str | Alternatives) -> str:
        return node if isinstance(node, str) else "".join(map(sample_node, rng.choice(node)))

    return sample_node(_parse_pattern(pattern))


@functools.cache
def expand_pattern(pattern: str) -> tuple[str, ...]:
    """Returns every expansion of `pattern`, in order."""

    def expand_node(node: str | Alternatives) -> list[str]:
        if isinstance(node, str):
            return [node]
        return ["".join(p) for parts in node for p in itertools.product(*map(expand_node, parts))]

    return tuple(expand_node(_parse_pattern(pattern)))


def capitalize_first(text: str) -> str:
    """Returns `text` with its first character in upper case and the others unchanged."""
    return text[:1].upper() + text[1:]
