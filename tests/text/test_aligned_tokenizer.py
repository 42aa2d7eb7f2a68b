"""The checkpoints' tokenizers, against the `tokenizers` library."""

import functools

import numpy as np
import pytest
import tensorflow as tf
import tokenizers
from hypothesis import example, given, settings
from hypothesis import strategies as st
from small_models import BYTE_PAIR_TOKENIZER, LAYOUT_TOKENIZER
from support import CHECKPOINTS

from dcn_keras.layers.layout import LAYOUT_STRIDE
from dcn_keras.limits import MAX_WORD_TOKENS
from dcn_keras.text import BertTokenizer, BytePairTokenizer
from dcn_keras.text.byte_pair import MAX_PIECE_BYTES
from dcn_keras.text.offsets import encode_texts

# The two libraries' Unicode tables differ in the characters of recent versions.
CHARACTERS = st.characters(max_codepoint=0x36F) | st.sampled_from(
    "Σσ≠`€°–…’。京都は서울豈ﬁ🎉\u2003\u2028\u3000\u200b\u200d\ufeff\ufffd\ue000"
)
FRAGMENTS = st.sampled_from([*" \n\ta.'", "  ", "'s", "'ll", "aaa", "built", " the", "Oslo", "19"])
TEXTS = st.lists(st.lists(CHARACTERS | FRAGMENTS, max_size=25).map("".join), max_size=4)


def create_bert_pair(lowercase, strip_accents, split_ideographs):
    path = CHECKPOINTS / "bert/vocab.txt"
    vocabulary = path.read_text().splitlines()
    return (
        BertTokenizer(vocabulary, lowercase, strip_accents, split_ideographs),
        tokenizers.BertWordPieceTokenizer(
            str(path),
            lowercase=lowercase,
            strip_accents=strip_accents,
            handle_chinese_chars=split_ideographs,
        ),
    )


def create_byte_pair(add_prefix_space):
    paths = (str(CHECKPOINTS / "roberta" / name) for name in ("vocab.json", "merges.txt"))
    source = BYTE_PAIR_TOKENIZER
    return (
        BytePairTokenizer(source.vocabulary, source.merges, add_prefix_space),
        tokenizers.ByteLevelBPETokenizer(*paths, add_prefix_space=add_prefix_space),
    )


PAIRS = {
    "uncased": functools.partial(create_bert_pair, True, True, True),
    "cased": functools.partial(create_bert_pair, False, False, False),
    "byte pairs": functools.partial(create_byte_pair, False),
    "prefix space": functools.partial(create_byte_pair, True),
}


@pytest.fixture(scope="module", params=PAIRS)
def pair(request):
    tokenizer, reference = PAIRS[request.param]()
    tokenizer.split_subwords = tf.function(
        tokenizer.split_subwords, [tf.TensorSpec([None], tf.string)], autograph=False
    )
    return tokenizer, reference


@settings(max_examples=40)
@given(texts=TEXTS)
@example(texts=["a  's \n\n b\x00c  ", "a" * 100, "a" * 101 + " the", "é" * 100, "...... aaaaa"])
def test_ids_and_offsets_match_the_reference(pair, texts):
    tokenizer, reference = pair
    texts = [text for text in texts if text]
    subwords = np.array(tokenizer.split_subwords(encode_texts(texts))).T
    for index, text in enumerate(texts):
        expected = reference.encode(text, add_special_tokens=False)
        ids, _, starts, ends = subwords[subwords[:, 1] == index].T
        assert ids.tolist() == expected.ids
        # The reference widens a token to whole characters, and a prefix space to the first one.
        character_index = np.repeat(range(len(text)), [len(c.encode()) for c in text])
        assert character_index[starts].tolist() == [start for start, _ in expected.offsets]
        last_bytes = np.maximum(ends - 1, 0)
        assert (character_index[last_bytes] + 1).tolist() == [end for _, end in expected.offsets]


def get_words(tokenizer, text):
    """Returns each token's word, in brackets where an answer can start and end."""
    tokens = tokenizer(encode_texts(["other", text]))
    fields = (values.numpy()[int(tokens.splits[1]) :] for values in tokens[1:5])
    return [
        "[" * int(is_start) + text.encode()[start:end].decode() + "]" * int(is_end)
        for start, end, is_start, is_end in zip(*fields, strict=True)
    ]


def test_whitespace_tokens_have_no_word_and_bytes_have_their_whole_character():
    assert get_words(BYTE_PAIR_TOKENIZER, "\t Oslo\t☃") == ["", "[Oslo]", "", "[☃", "☃", "☃]"]


def test_unknown_token_covers_all_of_its_words():
    tokenizer, _ = PAIRS["uncased"]()
    assert get_words(tokenizer, "the ☃x☃.") == ["[the]", "[☃x☃]", "[.]"]


def test_text_without_a_visible_word_has_no_tokens(pair):
    tokens = pair[0](encode_texts(["", " \n", "a", "\u200d\x00"]))
    assert np.sign(tokens.lengths).tolist() == [0, 0, 1, 0]


def test_long_word_keeps_its_tokens_and_each_part_can_be_an_answer():
    word = "z" * (MAX_PIECE_BYTES + MAX_WORD_TOKENS)
    part = [f"[{word}", *[word] * (MAX_WORD_TOKENS - 2), f"{word}]"]
    assert get_words(BYTE_PAIR_TOKENIZER, word) == part * (len(word) // MAX_WORD_TOKENS)


def test_layout_features_and_cells_match_those_of_word_pieces():
    source, texts = BYTE_PAIR_TOKENIZER, tf.constant(["\tAda: Xy\nin\ta \n the", "is"])
    actual = BytePairTokenizer(source.vocabulary, source.merges, layout=True)(texts)
    expected = LAYOUT_TOKENIZER(texts)
    np.testing.assert_array_equal(actual.ids % LAYOUT_STRIDE, source(texts).ids)
    for get_feature in (lambda t: t.ids // LAYOUT_STRIDE, lambda t: t.cell_index):
        np.testing.assert_array_equal(
            get_feature(actual)[actual.is_word_start], get_feature(expected)[expected.is_word_start]
        )
