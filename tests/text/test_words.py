import pytest
import tensorflow as tf
import tensorflow_text
from small_models import PIECE_TOKENIZER

from dcn_keras.text.words import normalize_words, split_words


def get_words(text):
    return [word.decode() for word in split_words(tf.constant([text]))[0].values.numpy()]


def test_punctuation_symbols_and_han_characters_are_separate_words():
    expected = ["Zoë", "’", "s", "£", "5", ".", "20", "well", "-", "known", "京", "都"]
    assert get_words("Zoë’s £5.20 well-known 京都") == expected


def test_nul_separates_words_without_ending_the_text():
    assert get_words("Hello \x00 there\x00again") == ["Hello", "there", "again"]


def test_normalization_removes_format_characters_and_composes_accents():
    assert normalize_words(tf.constant(["ca\u00adfe\u0301"])).numpy().tolist() == ["café".encode()]


@pytest.mark.parametrize("base", ["a", "$"])
def test_unicode_normalization_input_is_bounded(monkeypatch, base):
    """Normalization takes quadratic time in the length of a run of combining marks."""
    lengths, normalize_utf8 = [], tensorflow_text.normalize_utf8

    def record_lengths(words, form):
        lengths.extend(tf.strings.length(words, unit="UTF8_CHAR").numpy())
        return normalize_utf8(words, form)

    monkeypatch.setattr(tensorflow_text, "normalize_utf8", record_lengths)
    text = base + "\u0301\u0323" * 5000
    tokens = PIECE_TOKENIZER(tf.constant([text]))
    assert 0 < max(lengths) <= 512
    assert (tokens.starts[0], tokens.ends[-1]) == (0, len(text.encode()))
