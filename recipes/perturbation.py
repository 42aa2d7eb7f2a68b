"""Edits questions so that many of them no longer fit their context.

SQuAD 1.1's questions all have an answer, and the back-translated ones are worded differently.
Without these, a model would learn that a naturally worded question always has an answer.
"""

import random
import re
from collections.abc import Callable, Sequence

_ANTONYM_PAIRS = """
first/last first/second most/least more/less more/fewer before/after begin/end began/ended
start/stop started/stopped largest/smallest larger/smaller large/small highest/lowest high/low
higher/lower increase/decrease increased/decreased oldest/newest old/new older/younger early/late
earliest/latest earlier/later north/south east/west northern/southern eastern/western won/lost
win/lose born/killed birth/death open/close opened/closed built/destroyed created/abolished
founded/dissolved established/disbanded include/exclude included/excluded support/oppose
supported/opposed accept/reject accepted/rejected allow/forbid allowed/banned common/rare
commonly/rarely often/rarely usually/never always/never major/minor majority/minority
main/secondary best/worst better/worse good/bad long/short longest/shortest longer/shorter
public/private legal/illegal popular/unpopular known/unknown possible/impossible with/without
inside/outside above/below maximum/minimum buy/sell bought/sold import/export join/leave
joined/left gain/lose gained/lost rise/fall rose/fell strong/weak modern/ancient male/female
men/women father/mother son/daughter king/queen positive/negative similar/different same/opposite
success/failure successful/unsuccessful friend/enemy war/peace cause/prevent caused/prevented
used/avoided use/avoid official/unofficial local/foreign urban/rural summer/winter hot/cold
"""
_NAME = re.compile(r"(?<=[\w,] )[A-Z][\w'-]+(?: (?:of )?[A-Z][\w'-]+)*")
_NUMBER = re.compile(r"\b\d+(?:[,.]\d+)*")
_CONTENT_WORD = re.compile(r"(?<= )[a-z]{6,}\b")
_AUXILIARY = re.compile(r"(?<= )(?:is|are|was|were|has|have|had|did|does|do|could|would)\b")
_CLAUSE_START = re.compile(r" (?:is|are|was|were|did|does|do|in|of|for|to|by|with|on) ")


def _index_antonyms() -> dict[str, list[str]]:
    antonyms: dict[str, list[str]] = {}
    for first, second in (pair.split("/") for pair in _ANTONYM_PAIRS.split()):
        antonyms.setdefault(first, []).append(second)
        antonyms.setdefault(second, []).append(first)
    return antonyms


_ANTONYMS = _index_antonyms()
_ANTONYM = re.compile(rf"\b(?:{'|'.join(_ANTONYMS)})\b")


def perturb_question(
    question: str, context: str, other_questions: Sequence[str], rng: random.Random
) -> str:
    """Returns `question` with one edit, or unchanged if none applies."""

    def replace(pattern: re.Pattern[str], get_options: Callable[[str], Sequence[str]]) -> str:
        if matches := list(pattern.finditer(question)):
            match = rng.choice(matches)
            if options := [text for text in get_options(match[0]) if text not in question]:
                return question[: match.start()] + rng.choice(options) + question[match.end() :]
        return question

    def get_numbers(number: str) -> list[str]:
        nearby = (
            [str(int(number) + rng.choice([-100, -10, -1, 1, 2, 10]))] if number.isdecimal() else []
        )
        return [*_NUMBER.findall(context)[:3], *(text.lstrip("-") for text in nearby)]

    def get_similar_words(word: str) -> list[str]:
        words = _CONTENT_WORD.findall(" ".join([context, *other_questions]))
        return [other for other in words if other[-2:] == word[-2:]]

    def splice() -> str:
        other = rng.choice(other_questions)
        cuts = [
            question[: left.end()] + other[right.end() :]
            for left in _CLAUSE_START.finditer(question)
            for right in _CLAUSE_START.finditer(other)
            if left[0] == right[0] and other != question
        ]
        return rng.choice(cuts or [question])

    edits = [
        (4, lambda: replace(_NAME, lambda _: _NAME.findall(context))),
        (4, lambda: replace(_NUMBER, get_numbers)),
        (5, lambda: replace(_ANTONYM, _ANTONYMS.__getitem__)),
        (2, lambda: replace(_CONTENT_WORD, get_similar_words)),
        (1, lambda: replace(_AUXILIARY, lambda verb: [f"{verb}n't", f"{verb} not"])),
        (5, splice),
    ]
    for _, edit in rng.choices(edits, [weight for weight, _ in edits], k=12):
        if (edited := edit()) != question:
            return edited
    return question
