import json
import os
import pathlib
import re
import subprocess
import sys

import pytest

pytest.importorskip("faker")

from recipes.synthetic import fields, generator, grammar


@pytest.fixture(scope="module")
def paragraphs() -> list[dict]:
    return list(generator.generate_paragraphs(1000, seed=0))


def test_answers_are_whole_values_at_their_offsets(paragraphs: list[dict]) -> None:
    for paragraph in paragraphs:
        context = paragraph["context"]
        assert not re.search("[\ue000-\uf8ff~]|{\\w+}", context)
        for question in paragraph["qas"]:
            assert not re.search(r"[~\[\]{}|]", question["question"])
            for answer in question["answers"]:
                start, text = answer["answer_start"], answer["text"]
                end = start + len(text)
                assert context[start:end] == text == text.strip(" .,;:")
                assert not context[start - 1 : start].isalnum()
                assert not context[end : end + 1].isalnum()


def test_identifiers_are_unique_and_titles_group_documents(paragraphs: list[dict]) -> None:
    identifiers = [question["id"] for p in paragraphs for question in p["qas"]]
    assert len(set(identifiers)) == len(identifiers)
    assert [p["title"] for p in paragraphs] == [f"synthetic-{i // 50}" for i in range(1000)]


def test_a_quarter_of_the_questions_are_unanswerable(paragraphs: list[dict]) -> None:
    questions = [question for p in paragraphs for question in p["qas"]]
    assert 3.5 < len(questions) / len(paragraphs) < 5
    assert 0.21 < sum(not q["answers"] for q in questions) / len(questions) < 0.29


@pytest.mark.parametrize(
    ("question_pattern", "value_pattern"),
    [
        (r"(what is the )?e-?mail( address)?\??", r"\w@\w"),
        (r"(what is the )?(tele)?phone( number)?\??", r"\b(tel|phone|mobile)\W+[\d(+]"),
        (r"(what is the )?order number\??", r"order (number|id|no)\W+\w*\d"),
    ],
)
def test_absent_fields_have_no_value_in_the_context(
    paragraphs: list[dict], question_pattern: str, value_pattern: str
) -> None:
    for paragraph in paragraphs:
        for question in paragraph["qas"]:
            if not question["answers"] and re.fullmatch(
                question_pattern, question["question"].lower()
            ):
                assert not re.search(value_pattern, paragraph["context"].lower())


def test_a_field_is_not_absent_beside_a_field_that_implies_it() -> None:
    invoice, catalog = fields.load_kinds()[0], fields.load_fields()
    absent = fields.find_absent_fields(invoice, [catalog["total"]])
    assert catalog["balance due"] not in absent
    assert catalog["late fee"] in absent


def test_fields_of_one_kind_share_no_label() -> None:
    for kind in fields.load_kinds():
        labels = [label.rstrip(":") for field in kind.fields for label in field.labels]
        assert len(set(labels)) == len(labels), kind.titles


def test_patterns_expand_nested_alternatives() -> None:
    assert grammar.expand_pattern("a[b|[c|]d]|e") == ("ab", "acd", "ad", "e")


def test_output_depends_only_on_the_seed(paragraphs: list[dict], tmp_path: pathlib.Path) -> None:
    output = tmp_path / "synthetic.jsonl"
    subprocess.run(
        [sys.executable, "-m", "recipes.synthetic", f"--output={output}", "--document_count=200"],
        check=True,
        cwd=pathlib.Path(__file__).parents[2],
        env={**os.environ, "PYTHONHASHSEED": "123"},
    )
    lines = output.read_text(encoding="utf-8").splitlines()
    assert [json.loads(line) for line in lines] == paragraphs[:200]
    assert next(generator.generate_paragraphs(1, seed=1))["context"] != paragraphs[0]["context"]
