from hypothesis import given
from hypothesis import strategies as st

from dcn_keras.documents.passages import split_passages

PIECES = st.sampled_from(
    ["word ", "End. ", "\n", "\n\n", " " * 900, "字" * 700, "A cat sat. " * 40]
)


@given(st.lists(PIECES).map("".join))
def test_passages_tile_the_text_within_the_length_limits(text):
    passages = list(split_passages(text))
    assert "".join(passage for _, passage in passages) == text
    assert all(text.startswith(passage, start) for start, passage in passages)
    assert all(300 <= len(passage) <= 1500 for _, passage in passages[:-1])


def test_heading_joins_the_next_paragraph():
    paragraph = "A cat sat. " * 40 + "\n\n"
    passages = [passage for _, passage in split_passages(f"{paragraph}Cats\n\n{paragraph}")]
    assert passages == [paragraph, f"Cats\n\n{paragraph}"]


def test_long_paragraph_is_split_between_sentences():
    passages = [passage for _, passage in split_passages("It cost approx. 5 in\nall. " * 200)]
    assert len(passages) > 1
    assert all(passage.endswith("all. ") for passage in passages)
