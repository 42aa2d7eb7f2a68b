import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dcn_keras import update_index
from dcn_keras.documents import retrieval
from dcn_keras.documents.index_format import open_index

TEXTS = {
    "acme": "The supplier ships in May.",
    "cafe": "The café serves résumés.",
    "health": "WHO met.",
    "first": "Ada built the stone mill.",
    "second": "Ada built mill, then stone.",
}


@pytest.fixture(scope="module")
def find_names(tmp_path_factory):
    directory = tmp_path_factory.mktemp("collection")
    for name, text in TEXTS.items():
        (directory / f"{name}.txt").write_text(text)
    update_index(directory, directory)
    with open_index(directory) as connection:
        yield lambda question: [
            passage.source.removeprefix(f"{directory}/").removesuffix(".txt")
            for passage in retrieval.retrieve_passages(connection, question, 5)
        ]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Which suppliers are shipping?", ["acme"]),
        ("What is Acme?", ["acme"]),
        ("Where is the re\u0301sume\u0301?", ["cafe"]),
        ("When is the WHO in town?", ["health"]),
        ("Who?", ["health"]),
        ("Who sold the zeppelin?", []),
        ("???", []),
    ],
)
def test_question_matches_stems_file_names_and_acronyms(find_names, question, expected):
    assert find_names(question) == expected


def test_adjacent_terms_rank_higher(find_names):
    assert find_names("built mill") == ["second", "first"]
    assert find_names("stone mill") == ["first", "second"]


@given(st.text())
@example('" OR NOT NEAR(a b) title: * ^ - {text} \0 \ud800')
@example("NOT " * 5000)
def test_any_question_is_plain_text(find_names, suffix):
    assert "acme" in find_names(f"supplier {suffix}")


def test_frequent_terms_are_dropped_first(find_names, monkeypatch):
    monkeypatch.setattr(retrieval, "_MAX_MATCHES", 1)
    assert find_names("Ada supplier zeppelin") == ["acme"]
    assert sorted(find_names("Ada")) == ["first", "second"]
