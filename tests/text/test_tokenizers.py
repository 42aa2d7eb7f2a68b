import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st
from small_models import LAYOUT_TOKENIZER, PIECE_TOKENIZER, PIECES

from dcn_keras.layers.layout import (
    CAPITALIZED,
    COLUMN_GAP,
    LAYOUT_STRIDE,
    LINE_BREAK,
    NO_SPACE,
    SPACE,
)
from dcn_keras.limits import MAX_WORD_TOKENS
from dcn_keras.text import WordTokenizer
from dcn_keras.text.offsets import encode_texts

WORD_TOKENIZER = WordTokenizer(["café"])
TEXTS = st.text(st.characters(codec="utf-8") | st.sampled_from(" a.\x00\n\u0301\u200d\ufe0f🇳"))


def get_ids(tokenizer, *texts):
    return tokenizer(encode_texts(texts)).ids.numpy().tolist()


def test_words_are_normalized_before_the_lookup():
    text = "cafe\u0301 Café cafe1 !"
    assert get_ids(WORD_TOKENIZER, text) == [2, 1, 1, 1]
    pieces = [PIECES[index] for index in get_ids(PIECE_TOKENIZER, text)]
    assert pieces == ["cafe", "cafe", "cafe", "##1", "[UNK]"]


def test_long_word_keeps_its_offsets_and_a_limited_number_of_tokens():
    tokens = PIECE_TOKENIZER(tf.constant(["x" * 90]))
    assert tokens.ends.numpy().tolist() == [90] * MAX_WORD_TOKENS


@pytest.mark.parametrize("tokenizer", [WORD_TOKENIZER, LAYOUT_TOKENIZER], ids=["words", "pieces"])
@given(text=TEXTS)
@example(text="Hello \x00 there. \u0301 \u200d\u0301 \U000e0041b")
def test_every_visible_character_belongs_to_a_token(tokenizer, text):
    tokens = tokenizer(encode_texts([text]))
    ranges = list(zip(tokens.starts.numpy(), tokens.ends.numpy(), strict=True))
    for index, character in enumerate(text):
        if unicodedata.category(character)[0] in "LMNPS":
            offset = len(text[:index].encode())
            assert any(start <= offset < end for start, end in ranges), ascii(character)


def test_layout_features_describe_the_separator_and_the_capital():
    layouts, indices = np.divmod(
        get_ids(LAYOUT_TOKENIZER, "Ada: Xy\tin   a \n the", "is"), LAYOUT_STRIDE
    )
    assert list(zip([PIECES[index] for index in indices], layouts, strict=True)) == [
        ("ada", LINE_BREAK + CAPITALIZED),
        (":", NO_SPACE),
        ("x", SPACE + CAPITALIZED),
        ("##y", NO_SPACE),
        ("in", COLUMN_GAP),
        ("a", COLUMN_GAP),
        ("the", LINE_BREAK),
        ("is", LINE_BREAK),
    ]


@pytest.mark.parametrize(
    ("first", "second"), [("\n", "\r\n"), ("\n", " \n\n\t"), (" ", "  "), (" ", "\u00a0")]
)
def test_equivalent_separators_give_the_same_ids(first, second):
    assert get_ids(LAYOUT_TOKENIZER, f"Ada{first}built") == get_ids(
        LAYOUT_TOKENIZER, f"Ada{second}built"
    )


@settings(max_examples=25)
@given(st.lists(TEXTS, max_size=3))
def test_layout_ids_extend_the_plain_ids_whatever_the_other_texts(texts):
    ids = get_ids(LAYOUT_TOKENIZER, *texts)
    assert [index % LAYOUT_STRIDE for index in ids] == get_ids(PIECE_TOKENIZER, *texts)
    assert ids == [index for text in texts for index in get_ids(LAYOUT_TOKENIZER, text)]
