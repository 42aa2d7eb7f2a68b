"""Hugging Face checkpoints, against the outputs of Transformers in `tests/checkpoints`."""

import json
import shutil

import huggingface_hub
import keras
import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import load_file, save_file
from support import CASES, CHECKPOINTS, assert_same_answers, read_reference_outputs

from dcn_keras import InputError, QuestionAnswerer
from dcn_keras.presets import hub
from dcn_keras.serving.validation import list_graph_ops
from dcn_keras.text.offsets import encode_texts

FAMILIES = "bert", "distilbert", "roberta"
REAL_CHECKPOINT = "hf://distilbert/distilbert-base-cased-distilled-squad"
# Those that the bundled model also uses. TF Serving links them from `tensorflow_text:ops_lib`.
TEXT_OPS = {"RegexSplitWithOffsets", "NormalizeUTF8", "FastWordpieceTokenizeWithOffsets"}


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(CHECKPOINTS / "bert", tmp_path / "bert")


@pytest.fixture(scope="module")
def bert():
    return QuestionAnswerer.from_preset(CHECKPOINTS / "bert")


@pytest.fixture(scope="module")
def real():
    try:
        hub.download_files(REAL_CHECKPOINT)
    except InputError as error:
        pytest.skip(str(error))
    return QuestionAnswerer.from_preset(REAL_CHECKPOINT)


def assert_matches_transformers(qa, name, tolerance=1e-4, training=False):
    references, inputs = read_reference_outputs(name), {}
    for field, key in (("question", "question_ids"), ("context", "document_ids")):
        tokens = qa.tokenizer(encode_texts(reference[field] for reference in references))
        ids = tf.RaggedTensor.from_row_splits(tokens.ids, tokens.splits)
        assert ids.to_list() == [reference[key] for reference in references]
        inputs[key] = ids.to_tensor()
    batch_logits = qa.model(inputs, training=training)["scores"][:, 0].numpy()
    for logits, reference in zip(batch_logits, references, strict=True):
        length = len(reference["document_ids"]) + 1
        np.testing.assert_allclose(logits[:, :length], reference["logits"], atol=tolerance)


def edit_json(path, **changes):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | changes))


def edit_weights(directory, transform):
    path = directory / "model.safetensors"
    pairs = (transform(name, value) for name, value in load_file(path).items())
    save_file(dict(filter(None, pairs)), path)


def remove_weights(directory, keyword):
    edit_weights(directory, lambda name, value: None if keyword in name else (name, value))


@pytest.mark.parametrize("family", FAMILIES)
def test_ids_and_logits_match_transformers_before_and_after_saving(family, tmp_path):
    qa = QuestionAnswerer.from_preset(CHECKPOINTS / family)
    assert_matches_transformers(qa, family)
    qa.save_to_preset(tmp_path)
    assert_matches_transformers(QuestionAnswerer.from_preset(tmp_path), family)


def test_training_and_a_keras_file_compute_the_same_logits(tmp_path):
    qa = QuestionAnswerer.from_preset(CHECKPOINTS / "roberta")
    qa.model.save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    model.encoder.dropout.rate = 0
    assert_matches_transformers(QuestionAnswerer(model, qa.tokenizer), "roberta", training=True)


def test_real_checkpoint_matches_transformers(real):
    assert_matches_transformers(real, "real", tolerance=1e-3)


def test_real_checkpoint_finds_the_answer_in_a_later_window(real):
    context = "The committee met again and reviewed the budget. " * 45 + CASES[0]["context"]
    answer = real.answer(CASES[0]["question"], context)
    assert (answer.answer, answer.end) == ("1987", len(context) - 1)


def test_shards_16_bit_weights_and_early_names_load(directory):
    weights = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        for name, value in load_file(directory / "model.safetensors").items()
    }
    weights["qa_outputs.bias"] = weights["qa_outputs.bias"].astype(ml_dtypes.bfloat16)
    shards = {name: f"model-{index % 2}.safetensors" for index, name in enumerate(weights)}
    for shard in set(shards.values()):
        save_file({n: v for n, v in weights.items() if shards[n] == shard}, directory / shard)
    (directory / "model.safetensors").unlink()
    edit_json(directory / "model.safetensors.index.json", weight_map=shards)
    assert_matches_transformers(QuestionAnswerer.from_preset(directory), "bert", tolerance=3e-3)


def test_hub_name_downloads_only_data_files_of_its_revision(directory, monkeypatch):
    requests = []

    def download_snapshot(name, revision, allow_patterns):
        requests.append((name, revision))
        assert all(p.endswith((".json", ".txt", ".safetensors")) for p in allow_patterns)
        return directory

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download_snapshot)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, name, **__: directory / name)
    assert_matches_transformers(QuestionAnswerer.from_preset("hf://owner/name@v1"), "bert")
    assert requests == [("owner/name", "v1")]


def test_invalid_hub_name_raises_input_error():
    with pytest.raises(InputError, match="Cannot download hf://a/b/c"):
        QuestionAnswerer.from_preset("hf://a/b/c")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: edit_json(d / "config.json", model_type="electra"), "found electra"),
        (lambda d: edit_json(d / "config.json", hidden_act="relu"), "hidden_act.*found relu"),
        (lambda d: edit_json(d / "config.json", max_position_embeddings=64), "positions; found 64"),
        (lambda d: edit_json(d / "config.json", vocab_size=9), "vocab_size is 9"),
        (lambda d: edit_json(d / "config.json", intermediate_size=9), "damaged"),
        (lambda d: edit_json(d / "tokenizer_config.json", tokenizer_class="Other"), "found Other"),
        (lambda d: edit_json(d / "added_tokens.json", covid=999), "added tokens.*'covid'"),
        (lambda d: remove_weights(d, "qa_outputs"), "no span head"),
        (lambda d: remove_weights(d, "layer.1"), "no weight encoder.layer.1"),
        (lambda d: edit_weights(d, lambda name, value: (name, np.int8(value))), "type I8"),
        (lambda d: (d / "model.safetensors").rename(d / "pytorch_model.bin"), "can run code"),
        (lambda d: (d / "model.safetensors").write_bytes(b"x" * 99), "damaged"),
        (lambda d: (d / "tokenizer.json").write_text("[1]"), "damaged"),
        (lambda d: (d / "vocab.txt").unlink(), "none of tokenizer.json"),
    ],
)
def test_unsupported_checkpoint_raises_input_error_that_names_the_cause(directory, edit, message):
    edit(directory)
    with pytest.raises(InputError, match=f"^Cannot load {directory}: (?!Cannot).*{message}"):
        QuestionAnswerer.from_preset(directory)


def test_windows_are_ranked_by_raw_logits_and_abstain_by_the_best_span(bert):
    question, context = "Who built the mill?", " ".join(["ada oslo the lima in built mill"] * 20)
    rows = bert.predictor.preprocessor(encode_texts([question]), encode_texts([context]))
    assert len(rows.windows.row) > 2
    assert rows.contexts.is_word_start.numpy().all()
    batch_logits = bert.model(rows.get_model_inputs(rows.windows))["scores"][:, 0].numpy()
    spans, margins = [], []
    for logits, (_, offset, length, low, high) in zip(
        batch_logits, np.array(rows.windows).T, strict=True
    ):
        sums = {
            (i, j): logits[0, i + 1] + logits[1, j + 1]
            for i in range(length)
            for j in range(i, min(i + bert.model.limits.max_answer_tokens, length))
        }
        spans += [(s, offset + i, offset + j) for (i, j), s in sums.items() if low <= i < high]
        margins.append(max(sums.values()) - logits[:, 0].sum())
    _, first, last = max(spans)
    answer = bert.answer(question, context)
    assert (answer.start, answer.end) == (rows.contexts.starts[first], rows.contexts.ends[last])
    assert answer.no_answer_score == pytest.approx(1 / (1 + np.exp(max(margins) / 2)), abs=1e-5)


def test_documents_are_ranked_by_raw_logits(bert):
    question, contexts = "Who built the mill?", ["ada", "oslo", "the", "lima", "in", "built"]
    rows = bert.predictor.preprocessor(encode_texts([question] * 6), encode_texts(contexts))
    assert rows.windows.length.numpy().tolist() == [1] * 6
    logits = bert.model(rows.get_model_inputs(rows.windows))["scores"].numpy()[:, 0, :, 1].sum(1)
    scores = {answer.answer: answer.score for answer in bert.answer(question, contexts, top_k=6)}
    actual = np.array([scores[context] for context in contexts])
    np.testing.assert_allclose(actual / actual.sum(), tf.nn.softmax(logits), atol=1e-4)


def test_word_piece_tokenizer_uses_only_linked_text_ops(bert):
    function = tf.function(bert.tokenizer.__call__, autograph=False)
    graph = function.get_concrete_function(tf.TensorSpec([None], tf.string)).graph
    assert {op.type for op in graph.get_operations()} - set(dir(tf.raw_ops)) == TEXT_OPS


def test_exported_roberta_matches_python_with_only_linked_text_ops(tmp_path):
    qa = QuestionAnswerer.from_preset(CHECKPOINTS / "roberta")
    path = qa.export(tmp_path)
    assert list_graph_ops(path) - set(dir(tf.raw_ops)) <= TEXT_OPS
    data = [*CASES, {"question": "Who?", "context": "\n" * 400 + "It rained. " * 50}]
    columns = {name: [row[name] for row in data] for name in ("question", "context")}
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(path))
        signature = graph.signature_def["serving_default"]
        names = "start", "end", "score"
        outputs = session.run(
            [signature.outputs[name].name for name in names],
            {signature.inputs[name].name: texts for name, texts in columns.items()},
        )
    assert_same_answers(
        [dict(zip(names, row, strict=True)) for row in zip(*outputs, strict=True)],
        [{name: answer[name] for name in names} for answer in qa.answer(data)],
    )


def test_fine_tuned_checkpoint_returns_and_explains_its_labels():
    qa = QuestionAnswerer.from_preset(CHECKPOINTS / "roberta")
    data = CASES[:5]
    qa.fit(data, epochs=60, learning_rate=0.03, pretrained_scale=1, negative_rate=0, verbose=0)
    assert [answer.answer for answer in qa.answer(data)] == [case["answer"] for case in data]
    [trace] = qa.explain(data[3]["question"], data[3]["context"]).traces
    [span] = trace.guesses
    assert span.text == trace.words[span.first] == "Tuesday"


@pytest.mark.parametrize("config", ["mini", "cascade"])
@pytest.mark.parametrize("family", FAMILIES)
def test_encoder_takes_a_checkpoint_without_a_span_head(family, config, tmp_path):
    directory = shutil.copytree(CHECKPOINTS / family, tmp_path / "encoder")
    remove_weights(directory, "qa_outputs")
    options = {"max_iterations": 1, "max_answer_tokens": 16, "precision": "float32"}
    QuestionAnswerer.from_config(config, encoder=directory, **options).save_to_preset(tmp_path)
    qa, source = map(QuestionAnswerer.from_preset, (tmp_path, CHECKPOINTS / family))
    actual, expected = (
        {w.path.partition("transformer/")[2]: w for w in model.weights if "transformer/" in w.path}
        for model in (qa.model, source.model)
    )
    assert actual.keys() == expected.keys()
    for name, weight in actual.items():
        np.testing.assert_array_equal(weight, expected[name])
    text = tf.constant(["Ada built the mill."])
    np.testing.assert_array_equal(qa.tokenizer(text).ids % 2**24, source.tokenizer(text).ids)
    assert qa.tokenizer.layout == (config == "cascade")
