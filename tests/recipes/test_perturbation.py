import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recipes.perturbation import perturb_question


@pytest.mark.parametrize(
    ("question", "context", "other_question", "expected"),
    [
        ("Who met Ada?", "So Ada met Bram Holtz.", "", {"Who met Bram Holtz?"}),
        ("Who won?", "", "", {"Who lost?"}),
        ("Who had it?", "", "", {"Who hadn't it?", "Who had not it?"}),
        ("Who painted it?", "He repaired it.", "", {"Who repaired it?"}),
        ("Who sat in it?", "", "What grew in May?", {"Who sat in May?"}),
        ("Why 5.5?", "It is 5.5 or 7.", "", {"Why 7?"}),
        ("Why?", "Because.", "", set()),
    ],
    ids=["name", "antonym", "negation", "content word", "splice", "number", "none"],
)
def test_question_gets_only_the_applicable_edit(question, context, other_question, expected):
    rng = random.Random(0)
    edited = {
        perturb_question(question, context, [question, other_question], rng) for _ in range(60)
    }
    assert edited - {question} == expected


@given(st.text(), st.text(), st.integers())
def test_edit_depends_only_on_the_seed(prefix, context, seed):
    question = f"{prefix} was the first mill in Oslo built in 1902?"
    first, second = (
        perturb_question(question, context, [question], random.Random(seed)) for _ in range(2)
    )
    assert first == second
