import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from small_models import BYTE_PAIR_TOKENIZER, LAYOUT_TOKENIZER, PIECE_TOKENIZER
from support import CASES

from dcn_keras import InputError
from dcn_keras.data import load_records
from dcn_keras.inference.options import PredictionOptions
from dcn_keras.inference.predictor import SpanPredictor
from dcn_keras.inference.requests import answer_request
from dcn_keras.limits import MAX_WORD_TOKENS, WindowLimits
from dcn_keras.serving.versions import read_meta_graph
from dcn_keras.text import WordTokenizer
from dcn_keras.text.offsets import encode_texts


class FixedSpanModel:
    """A stub model that scores only the positions in `span`."""

    limits = WindowLimits(96, 32)
    no_answer_threshold = encoder = None
    uses_raw_logits = False
    input = "document_ids", "question_ids"

    def __init__(self):
        self.span = tf.Variable([1, 1])

    def __call__(self, inputs, training):
        row_count, length = tf.unstack(tf.shape(inputs["document_ids"]))
        scores = tf.tile(30 * tf.one_hot(self.span, length + 1)[None, None], [row_count, 1, 1, 1])
        return {"scores": scores, "active": tf.ones((row_count, 1), tf.bool)}


SCRIPT_CASES = [
    {"kind": kind, "question": "Which?", "context": context, "answer": answer}
    | {"start": context.index(answer)}
    for kind, context, answer in [
        ("kana", "車はトヨタです。", "トヨタ"),
        ("Thai", "ฉันอยู่ที่กรุงเทพวันนี้", "กรุงเทพ"),
        ("joined emoji", "We: 👩🏽\u200d🔬🇳🇴!", "👩🏽\u200d🔬"),
        ("accent at the end", "A cafe\u0301, shut.", "cafe\u0301"),
        ("soft hyphen and mark", "\ufeffAn ex\u00adample\x00here", "ex\u00adample"),
        ("after NUL", "Hello \x00 there. The shop opened in 1977.", "1977"),
        ("a very long word", "See " + "x" * 90 + " now", "x" * 90),
        ("case that changes length", "İİİ ß ﬁ then Oslo.", "Oslo"),
    ]
]


@pytest.fixture(scope="module", params=["words", "pieces", "byte pairs"])
def predictor(request):
    tokenizers = {
        "words": WordTokenizer(["café"]),
        "pieces": LAYOUT_TOKENIZER,
        "byte pairs": BYTE_PAIR_TOKENIZER,
    }
    return SpanPredictor(FixedSpanModel(), tokenizers[request.param])


@pytest.mark.parametrize("case", CASES + SCRIPT_CASES, ids=lambda case: case["kind"])
def test_label_round_trips_through_tokens(predictor, case):
    data = predictor.preprocessor.tokenize_records(load_records([case]))
    first, last = data.spans[0] + 1
    if last - first >= predictor.model.limits.max_answer_tokens:  # One word, which is kept whole.
        last = first + MAX_WORD_TOKENS - 1
    predictor.model.span.assign([first, last])
    answer = answer_request(predictor, case["question"], case["context"], None)
    assert (answer.answer, answer.start) == (case["answer"], case["start"])


@given(st.lists(st.text(st.characters() | st.sampled_from(" a.\u0301\u200d")), max_size=4))
def test_offsets_and_statuses_are_valid_for_any_unicode(predictor, contexts):
    questions = encode_texts(["q"] * len(contexts))
    outputs = predictor.predict(questions, encode_texts(contexts), PredictionOptions(4))
    outputs = {name: value.numpy() for name, value in outputs.items()}
    assert np.isfinite(outputs["score"]).all()
    for row, context in enumerate(contexts):
        status = outputs["status"][row].decode()
        has_surrogate = any("\ud800" <= character <= "\udfff" for character in context)
        assert (status == "context is not valid UTF-8") == has_surrogate
        assert (status == "ok") == bool(outputs["answer"][row, 0])
        if not has_surrogate and any(character.isalnum() for character in context):
            assert status == "ok"
        spans = zip(*(outputs[name][row] for name in ("answer", "start", "end")), strict=True)
        for answer, start, end in spans:
            assert context[start:end] == answer.decode() == answer.decode().strip()


def test_changed_limits_apply_to_the_next_call():
    predictor, context = SpanPredictor(FixedSpanModel(), PIECE_TOKENIZER), " ".join("a" * 50)
    predictor.model.span.assign([1, 40])
    assert answer_request(predictor, "q", context, None).answer.count("a") <= 32
    predictor.model.limits = WindowLimits(120, 40)
    assert answer_request(predictor, "q", context, None).answer.count("a") == 40


def test_text_ops_are_on_the_cpu_and_no_loop_maps_over_strings(tiny_export):
    """A GPU has neither string kernels nor the string tensor lists that `map_fn` needs."""
    functions = read_meta_graph(tiny_export).graph_def.library.function
    nodes = [node for function in functions for node in function.node_def]
    list_dtypes = {n.attr["element_dtype"].type for n in nodes if n.op.startswith("TensorList")}
    assert tf.string.as_datatype_enum not in list_dtypes
    keywords = "Regex", "Substr", "Unicode", "UTF8", "StringLength", "ReduceJoin", "DecodeRaw"
    text_nodes = [node for node in nodes if any(keyword in node.op for keyword in keywords)]
    assert text_nodes
    assert not [node.name for node in text_nodes if "CPU" not in node.device]


@pytest.mark.parametrize("effort", ["maximum", None, ["low"]])
def test_unknown_effort_raises_input_error(effort):
    with pytest.raises(InputError, match="effort must be one of low, medium, high"):
        PredictionOptions(effort=effort)
