"""The fields of each document kind, and the sentences and questions about them."""

import dataclasses
import functools
import re

from recipes.synthetic import grammar
from recipes.synthetic.document import Document, Fact
from recipes.synthetic.values import ValueGenerator

# No other field implies one of these, so any kind of document can lack them.
_DISTINCTIVE_FIELDS = ("passport number", "license plate", "serial number", "IP address")
# The date on which a message was sent is an arguable answer for these fields.
_SENT_DATE_FIELDS = (
    "invoice date",
    "order date",
    "payment date",
    "ship date",
    "signing date",
    "incident date",
)


@dataclasses.dataclass(frozen=True)
class Field:
    """A row of fields.txt, whose header describes the columns."""

    labels: tuple[str, ...]
    value_type: str
    questions: str = ""
    statements: str = ""
    group: str = ""

    @property
    def nouns(self) -> list[str]:
        """The labels that can follow "the" in a sentence."""
        return [label for label in self.labels if not label.endswith(":")]


@dataclasses.dataclass(frozen=True)
class Kind:
    """A row of kinds.txt. Each role is a tuple of synonyms."""

    titles: str
    roles: list[tuple[str, ...]]
    genres: list[str]
    fields: list[Field]


@functools.cache
def load_fields() -> dict[str, Field]:
    """Returns the fields by their first label."""
    fields = [Field(grammar.expand_pattern(r[0]), *r[1:]) for r in grammar.read_rows("fields.txt")]
    return {field.labels[0]: field for field in fields}


@functools.cache
def load_kinds() -> list[Kind]:
    """Returns the document kinds."""
    return [
        Kind(
            titles,
            [grammar.expand_pattern(role) for role in roles.split(", ")],
            genres.split(),
            [load_fields()[name] for name in names.split(", ")],
        )
        for titles, roles, genres, names in grammar.read_rows("kinds.txt")
    ]


def sample_open_fields(values: ValueGenerator, count: int) -> list[Field]:
    """Returns at most `count` fields with random labels, many of which share a word."""
    fields: dict[str, Field] = {}
    modifier, head = "", ""
    for _ in range(count):
        shared_part = values.sample_text("modifier|head|none")
        if not modifier or shared_part != "modifier":
            modifier = values.sample_text("{noun}|{noun}|{noun} {noun}")
        if not head or shared_part != "head":
            head = values.sample_phrase("heads")
        noun, value_type = head.split("=")
        # Heads of one type are near-synonyms, so a modifier takes only one of them.
        fields[f"{modifier} {value_type}"] = Field((f"{modifier} {noun}",), value_type)
    return list(fields.values())


def write_questions(values: ValueGenerator, field: Field) -> list[str]:
    """Returns phrasings of the question about `field`."""
    questions = [values.sample_phrase("label_question", label=values.rng.choice(field.nouns))]
    if field.value_type in ("person", "doctor", "first_name"):
        questions[0] = re.sub("^What(?='s| is the| was the)", "Who", questions[0])
    if field.questions:
        questions.append(values.sample_text(field.questions))
    return questions


def add_field(document: Document, field: Field) -> Fact:
    """Registers a value of `field`."""
    return document.add_fact(field.value_type, write_questions(document.values, field))


def write_statement(document: Document, field: Field) -> str:
    """Returns a clause that gives the value of `field`, or both its old and its new value."""
    values = document.values
    label = values.rng.choice(field.nouns)
    if field.group != "implied" and values.draw_boolean(0.06):
        old, new = (
            document.add_fact(
                field.value_type,
                [values.sample_phrase("label_question", label=f"{values.sample_text(p)} {label}")],
            )
            for p in ("old|previous|original", "new|updated|current")
        )
        if old.value == new.value:
            return f"The {label} is still {new.marked_value}"
        return values.sample_phrase(
            "change", label=label, old=old.marked_value, new=new.marked_value
        )
    # A problem is itself a clause, which does not fit the generic statements.
    if field.value_type == "problem" or (field.statements and values.draw_boolean(0.7)):
        template = values.sample_text(field.statements)
    else:
        template = values.sample_phrase("statement", label=label)
    return template.replace("~", add_field(document, field).marked_value)


def write_clauses(document: Document, present: list[Field]) -> list[str]:
    """Returns clauses that give every field in `present`, several at a time where possible."""
    values = document.values
    remaining = {field.labels[0]: field for field in present}
    clauses = []
    while remaining:
        name = next(iter(remaining))
        narratives = [
            (pattern, names)
            for pattern, names in _load_narratives()
            if name in names and all(other in remaining for other in names)
        ]
        if narratives and values.draw_boolean(0.8):
            pattern, names = values.rng.choice(narratives)
            slots = {n: add_field(document, remaining.pop(n)).marked_value for n in names}
            clauses.append(values.sample_text(pattern, fill_slots=False).format_map(slots))
        else:
            clauses.append(write_statement(document, remaining.pop(name)))
    return clauses


@functools.cache
def _load_narratives() -> list[tuple[str, list[str]]]:
    rows = grammar.read_rows("narratives.txt")
    return [(pattern, re.findall(r"\{(.+?)\}", pattern)) for (pattern,) in rows]


def find_absent_fields(kind: Kind, present: list[Field]) -> list[Field]:
    """Returns the fields of `kind` that no field in `present` gives or implies."""
    groups = {"implied"} | {field.group for field in present if field.group}
    return [field for field in kind.fields if field not in present and field.group not in groups]


def add_absent_fields(document: Document, absent: list[Field], kind: Kind, text: str) -> None:
    """Registers questions about `absent`, except fields that have a label in `text`."""
    values = document.values
    extra = load_fields()[values.rng.choice(_DISTINCTIVE_FIELDS)]
    if extra not in kind.fields and values.draw_boolean(0.3):
        absent = [*absent, extra]
    words = _normalize_words(text)
    for field in absent:
        if any(_normalize_words(noun) in words for noun in field.nouns):
            continue
        # A party's address could answer a question about any other address.
        has_distractor = document.count_facts(field.value_type) > 0
        if field.value_type == "address" and has_distractor:
            continue
        if field.value_type in document.implied_types:
            continue
        if document.has_sent_date and field.labels[0] in _SENT_DATE_FIELDS:
            continue
        if has_distractor or values.draw_boolean(0.6):
            document.absent_questions.append(write_questions(values, field))


def _normalize_words(text: str) -> str:
    return f" {' '.join(re.findall('[a-z0-9]+', text.lower()))} "
