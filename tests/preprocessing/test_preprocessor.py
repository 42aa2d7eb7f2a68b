import pytest
from small_models import LAYOUT_TOKENIZER

from dcn_keras import InputError
from dcn_keras.data import Record, load_records
from dcn_keras.limits import WindowLimits
from dcn_keras.preprocessing import preprocessor as preprocessor_module
from dcn_keras.preprocessing.preprocessor import Preprocessor
from dcn_keras.text.offsets import encode_texts

PREPROCESSOR = Preprocessor(LAYOUT_TOKENIZER, WindowLimits(48, 16))


def test_training_and_inference_get_the_same_tokens_and_windows(rows, monkeypatch):
    monkeypatch.setattr(preprocessor_module, "_CHARACTERS_PER_CALL", 300)
    records = load_records(rows[:30])
    data = PREPROCESSOR.tokenize_records(records)
    table = PREPROCESSOR.split_contexts(data)
    expected = [
        (
            data.questions[row].ids.tolist(),
            data.contexts[index].ids[offset : offset + length].tolist(),
        )
        for row, index in enumerate(data.context_index)
        for context_index, offset, length, _ in zip(*table, strict=True)
        if context_index == index
    ]
    windowed = PREPROCESSOR(
        encode_texts(r.question for r in records), encode_texts(r.context for r in records)
    )
    inputs = windowed.get_model_inputs(windowed.windows)
    pairs = zip(inputs["question_ids"].numpy(), inputs["document_ids"].numpy(), strict=True)
    assert [(q[q > 0].tolist(), d[d > 0].tolist()) for q, d in pairs] == expected
    assert len(expected) > len(records)


def test_record_that_inference_would_refuse_raises_input_error():
    records = [Record("a", "Who?", "Ada"), Record("b", "Who?", "\u200b")]
    with pytest.raises(InputError, match="Question b: context is empty"):
        PREPROCESSOR.tokenize_records(records)
