import tensorflow as tf

from dcn_keras.explaining.explanation import explain_answer
from dcn_keras.inference.predictor import SpanPredictor
from dcn_keras.limits import WindowLimits
from dcn_keras.text import WordTokenizer


class KeywordModel:
    """A stub model whose start and end are the token with id 2."""

    limits = WindowLimits(96, 16)
    no_answer_threshold = encoder = None
    uses_raw_logits = False
    input = "document_ids", "question_ids"

    def __call__(self, inputs, training=False):
        is_keyword = tf.pad(inputs["document_ids"], [[0, 0], [1, 0]]) == 2
        scores = tf.stack([30 * tf.cast(is_keyword, tf.float32)] * 2, axis=1)
        return {"scores": scores[:, None], "active": ~is_keyword[:, :1]}

    def compute_outputs(self, inputs, effort):
        return self(inputs)

    def compute_attention(self, inputs):
        return None, None


def test_traced_window_produced_the_answer_wherever_its_adjusted_start_is():
    """The model points at the identifier's last token, which the next window may own."""
    predictor = SpanPredictor(KeywordModel(), WordTokenizer(["0042"]))
    first_words = []
    for offset in range(69, 77):  # The second window owns the tokens from 75 on.
        words = [f"w{index}" for index in range(145)]
        words.insert(offset, "INV-2027-0042")
        explanation = explain_answer(predictor, "Which?", " ".join(words))
        [trace] = explanation.traces
        [(text, first, last)] = trace.guesses
        assert (
            explanation.answer.answer
            == text
            == "".join(trace.words[first : last + 1])
            == words[offset]
        )
        first_words.append(trace.words[1])
    assert first_words == ["w0"] * 2 + ["w59"] * 6
