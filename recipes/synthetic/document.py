"""A document under construction: its marked values and its candidate questions."""

import dataclasses
import re

from recipes.synthetic import grammar
from recipes.synthetic.values import ValueGenerator

# Private-use characters delimit a value, and encode its index, until offsets are computed.
_FIRST_MARKER = 0xE001
_MARKED_VALUE = re.compile("([\ue001-\uf8ff])([^\ue000]*)\ue000")
_MARKERS = re.compile("[\ue000-\uf8ff]")
_UNANSWERABLE_FRACTION = 0.26


@dataclasses.dataclass
class Fact:
    """A value, and the phrasings of a question that only this value answers."""

    value_type: str
    value: str
    marked_value: str
    questions: list[str]


def remove_markers(text: str) -> str:
    """Returns `text` as it will appear in the context."""
    return _MARKERS.sub("", text)


class Document:
    """Collects the facts of a document, and the questions that it does not answer."""

    def __init__(self, values: ValueGenerator) -> None:
        self.values = values
        self.facts: list[Fact] = []
        # Each element holds the phrasings of one question.
        self.absent_questions: list[list[str]] = []
        # Value types with an unlabelled value, which any absent field of that type could match.
        self.implied_types: set[str] = set()
        self.has_sent_date = False

    def add_fact(self, value_type: str, questions: list[str], value: str | None = None) -> Fact:
        """Registers a fact. Only a fact whose `marked_value` is in the text is asked about."""
        value = value or self.values.sample_value(value_type)
        marked_value = f"{chr(_FIRST_MARKER + len(self.facts))}{value}\ue000"
        self.facts.append(Fact(value_type, value, marked_value, questions))
        return self.facts[-1]

    def count_facts(self, value_type: str) -> int:
        """Returns the number of facts of `value_type`."""
        return sum(fact.value_type == value_type for fact in self.facts)

    def build_paragraph(self, marked_text: str, title: str, identifier: str) -> dict:
        """Returns the document as a SQuAD paragraph, with a sample of its questions."""
        rng = self.values.rng
        answerable = []
        for preceding_count, match in enumerate(_MARKED_VALUE.finditer(marked_text)):
            fact = self.facts[ord(match[1]) - _FIRST_MARKER]
            answer = {"text": match[2], "answer_start": match.start() - 2 * preceding_count}
            if fact.questions:
                answerable.append((fact.questions, [answer]))
        unanswerable: list[tuple[list[str], list]] = [(q, []) for q in self.absent_questions]
        rng.shuffle(answerable)
        rng.shuffle(unanswerable)
        questions: dict[str, list] = {}
        for _ in range(rng.randint(3, 6)):
            pool = unanswerable if rng.random() < _UNANSWERABLE_FRACTION else answerable
            if pool:
                phrasings, answers = pool.pop()
                questions.setdefault(self._punctuate_question(rng.choice(phrasings)), answers)
        return {
            "title": title,
            "context": remove_markers(marked_text),
            "qas": [
                {"id": f"{identifier}-{index}", "question": question, "answers": answers}
                for index, (question, answers) in enumerate(questions.items())
            ],
        }

    def _punctuate_question(self, question: str) -> str:
        is_interrogative = re.match(
            r"(Wh|How|By wh|At wh|On wh|For wh|In wh|Under wh|Can )", question
        )
        if self.values.draw_boolean(0.88 if is_interrogative else 0.15):
            return grammar.capitalize_first(question) + "?"
        return question
