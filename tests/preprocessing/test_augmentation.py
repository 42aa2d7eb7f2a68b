import numpy as np
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st
from small_models import LAYOUT_TOKENIZER

from dcn_keras.layers.layout import CAPITALIZED, LAYOUT_STRIDE, LINE_BREAK, NO_SPACE
from dcn_keras.preprocessing.augmentation import perturb_layout, shorten_question


def test_shortened_question_loses_its_mark_and_sometimes_its_function_words():
    questions = [f"When was the mill {index} built?" for index in range(20)]
    forms = {shorten_question(q).replace(f" {index} ", " ") for index, q in enumerate(questions)}
    assert forms == {"When was the mill built", "When mill built"}


@given(st.text() | st.text(" ?athe"))
@example("??")
def test_shortened_question_is_unchanged_or_has_a_word(question):
    shortened = shorten_question(question)
    assert shortened == question or any(map(str.isalnum, shortened))


def test_perturbed_layout_is_that_of_the_lowercased_joined_or_wrapped_text(rng):
    def tokenize(text):
        return LAYOUT_TOKENIZER(tf.constant([text])).ids.numpy()

    text = "Ada:\tOslo\n" + "Who built Xyz in the mill. " * 12
    ids, kinds = tokenize(text), set()
    for _ in range(20):
        perturbed = perturb_layout(ids, rng)
        if np.array_equal(perturbed, tokenize(text.lower())):
            kinds.add("lowercased")
        elif np.array_equal(perturbed[1:], tokenize(" ".join(text.split()))[1:]):
            kinds.add("joined")
        else:
            kinds.add("wrapped")
            separators, original = (x // LAYOUT_STRIDE % CAPITALIZED for x in (perturbed, ids))
            np.testing.assert_array_equal(perturbed - ids, (separators - original) * LAYOUT_STRIDE)
            np.testing.assert_array_equal(separators == NO_SPACE, original == NO_SPACE)
            line_lengths = np.diff(np.flatnonzero(separators == LINE_BREAK))[1:]
            assert 10 <= line_lengths.min() <= line_lengths.max() <= 24
    assert kinds == {"lowercased", "joined", "wrapped"}
    np.testing.assert_array_equal(ids, tokenize(text))
