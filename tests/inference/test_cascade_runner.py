import itertools
import json
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from serving.test_export import SESSION_LOADER
from small_models import TEST_EFFORTS, assert_close, create_cascade_answerer
from support import CASES, generate_rows

from dcn_keras.inference import cascade_runner
from dcn_keras.inference.options import PredictionOptions
from dcn_keras.inference.postprocessor import rank_candidates
from dcn_keras.inference.requests import answer_request
from dcn_keras.layers.common import compute_answer_log_odds
from dcn_keras.serving.export import export_saved_model
from dcn_keras.serving.validation import list_graph_ops
from dcn_keras.text.offsets import encode_texts
from dcn_keras.text.spans import SpanSearch, find_candidates

pytestmark = pytest.mark.usefixtures("fixed_efforts")

ROWS = generate_rows(36)
LONG_CONTEXT = "\n".join(row["context"] for row in ROWS[::3]) * 2
PAIRS = [(row["question"], row["context"]) for row in ROWS[:18]]
PAIRS += [("Who built the mill?", LONG_CONTEXT[:350]), ("Who?", "Ada")]


@pytest.fixture(scope="module")
def counters():
    return {name: tf.Variable(0) for name in ("windows", "stage_rows")}


@pytest.fixture(scope="module")
def predictor(counters):
    """A cascade that has small chunks, and counts its encoded windows and its stages' rows."""
    predictor = create_cascade_answerer().predictor
    encoder, decoder = predictor.model.encoder, predictor.model.cascade
    encode_document, run_stage = encoder.encode_document, decoder.run_stage

    def count_windows(ids):
        counters["windows"].assign_add(tf.shape(ids)[0])
        return encode_document(ids)

    def count_stage_rows(index, state, *arguments):
        counters["stage_rows"].assign_add(tf.shape(state.positions)[0])
        return run_stage(index, state, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(vars(encoder), "encode_document", count_windows)
        patch.setitem(vars(decoder), "run_stage", count_stage_rows)
        patch.setattr(cascade_runner, "_CHUNK_TOKENS", 1500)
        predict(predictor, [])  # Traces the graph.
    return predictor


@pytest.fixture(autouse=True)
def _reset_counters(predictor, counters):
    for counter in counters.values():
        counter.assign(0)


def encode_pairs(pairs):
    return [encode_texts(pair[side] for pair in pairs) for side in (0, 1)]


def predict(predictor, pairs, effort="low"):
    outputs = predictor.predict(*encode_pairs(pairs), PredictionOptions(3, effort=effort))
    return {name: tensor.numpy() for name, tensor in outputs.items()}


def call_model(predictor, rows, windows, effort):
    return predictor.model.compute_outputs(rows.get_model_inputs(windows), TEST_EFFORTS[effort])


def assert_matches_model(actual, predictor, rows, windows, effort):
    """Compares `actual` with the result of calling the model on `windows`, in one batch."""
    outputs = call_model(predictor, rows, windows, effort)
    max_length, row_count = predictor.model.limits.max_answer_tokens, len(actual["score"])
    candidates = find_candidates(
        outputs["scores"][:, -1], windows, rows.contexts, SpanSearch(tf.constant(3), max_length)
    )
    ranking = rank_candidates(candidates, windows.row, row_count, 1)
    assert_close(actual["score"][:, :1], ranking.score)
    assert_close(actual["no_answer_score"], ranking.no_answer_score)
    starts = np.array(rows.contexts.starts)[ranking.gather(candidates.start)]
    np.testing.assert_array_equal(actual["start"][:, :1], starts)
    iterations = outputs["active"].numpy().sum(axis=1)
    expected = tf.math.unsorted_segment_max(iterations, windows.row, row_count)
    np.testing.assert_array_equal(actual["iterations"], expected)
    return iterations


@pytest.mark.parametrize("effort", TEST_EFFORTS)
def test_runner_matches_the_model_and_skips_exited_rows(predictor, counters, effort):
    rows = predictor.preprocessor(*encode_pairs(PAIRS))
    assert len(rows.windows.row) > len(PAIRS)
    actual = predict(predictor, PAIRS, effort)
    iterations = assert_matches_model(actual, predictor, rows, rows.windows, effort)
    assert counters["stage_rows"].numpy() == (iterations - 1).sum()
    assert len(set(iterations)) >= {"low": 3, "medium": 2, "high": 1}[effort]
    assert (iterations.min() < 5) == (effort != "high")


def test_row_does_not_depend_on_the_other_rows(predictor):
    pairs = [
        *PAIRS[::3],
        ("Where is the tower?", LONG_CONTEXT),
        *PAIRS[-2:],
        ("Who?", LONG_CONTEXT),
    ]
    batched = predict(predictor, pairs)
    for row, pair in enumerate(pairs):
        single = predict(predictor, [pair])
        for name in ("start", "end", "score", "no_answer_score", "iterations"):
            np.testing.assert_allclose(batched[name][row], single[name][0], rtol=0, atol=1e-5)


def test_each_distinct_window_is_encoded_once(predictor, counters):
    contexts = [ROWS[0]["context"], LONG_CONTEXT[:350]]
    window_count = len(
        predictor.preprocessor(*encode_pairs([("?", c) for c in contexts])).windows.row
    )
    predict(predictor, list(itertools.product(["Who?", "Where?", "How old?"], contexts)))
    assert counters["windows"].numpy() == window_count > 2


@pytest.mark.parametrize("effort", TEST_EFFORTS)
def test_only_the_best_windows_of_a_long_context_pass_the_selector(predictor, counters, effort):
    pairs = [("Who built the mill?", LONG_CONTEXT)]
    rows = predictor.preprocessor(*encode_pairs(pairs))
    window_count = len(rows.windows.row)
    assert window_count >= 12
    logits = call_model(predictor, rows, rows.windows, effort)["scores"][:, 0]
    starts = zip(tf.nn.softmax(logits[:, 0, 1:]).numpy(), *rows.windows[3:], strict=True)
    owned_fractions = [probabilities[first:end].sum() for probabilities, first, end in starts]
    log_odds = compute_answer_log_odds(logits) + np.log(owned_fractions)
    quota = cascade_runner._MIN_WINDOWS + int(window_count * TEST_EFFORTS[effort].window_fraction)
    best_windows = rows.windows.gather(np.sort(np.argsort(-log_odds)[:quota]))
    actual = predict(predictor, pairs, effort)
    iterations = assert_matches_model(actual, predictor, rows, best_windows, effort)
    assert counters["stage_rows"].numpy() == (iterations - 1).sum()


def test_empty_batch_gives_empty_outputs(predictor):
    outputs = predict(predictor, [])
    assert (outputs["answer"].shape, outputs["status"].shape) == ((0, 3), (0,))


@pytest.mark.parametrize("accepted_count", [0, 1])
def test_refused_rows_get_a_status_and_no_answer(predictor, accepted_count):
    refused = [("", "Ada"), ("Who?", " "), ("who " * 129, "Ada")]
    outputs = predict(predictor, refused + PAIRS[:accepted_count])
    assert [status == b"ok" for status in outputs["status"]] == [False] * 3 + [
        True
    ] * accepted_count
    assert not outputs["score"][:3].any()
    assert outputs["no_answer_score"][:3].tolist() == [1, 1, 1]
    assert_close(outputs["score"][3:], predict(predictor, PAIRS[:accepted_count])["score"])


def test_longest_question_and_every_case_get_a_span(predictor):
    pairs = [("who " * 128, LONG_CONTEXT), *((case["question"], case["context"]) for case in CASES)]
    for (_, context), answer in zip(
        pairs, answer_request(predictor, pairs, None, None, effort="low"), strict=True
    ):
        assert context[answer.start : answer.end] == answer.answer != ""


def test_context_gets_a_span_even_if_no_whole_word_is_selected(predictor, rng):
    contexts = [" ".join(rng.bytes(20).hex() for _ in range(5)) for _ in range(8)]
    results = answer_request(predictor, ["Which commit?"] * 8, contexts, 20, effort="low")
    for context, answers in zip(contexts, results, strict=True):
        assert answers[0].answer in context.split()
        assert 0 < sum(answer.score for answer in answers) <= 1


def test_export_runs_in_the_session_loader_at_its_effort(cascade, tmp_path):
    path = export_saved_model(cascade.predictor, tmp_path, PredictionOptions(effort="low"))
    ops = list_graph_ops(path)
    assert not [op for op in ops if any(word in op for word in ("Py", "Xla", "Cudnn", "Random"))]
    pairs = [*PAIRS, ("Who?", LONG_CONTEXT), ("", "Ada")]
    request = json.dumps(dict(zip(("question", "context"), zip(*pairs, strict=True), strict=True)))
    command = [sys.executable, "-c", SESSION_LOADER, path]
    served = json.loads(subprocess.check_output(command, input=request.encode()))
    expected = predict(cascade.predictor, pairs, "low")
    assert served["answer"] == [answer.decode() for answer in expected["answer"][:, 0]]
    assert_close(served["score"], expected["score"][:, 0])
    assert not np.allclose(
        served["score"], predict(cascade.predictor, pairs, "high")["score"][:, 0], atol=0.01
    )


@pytest.mark.parametrize("policy", ["mixed_bfloat16", "mixed_float16"])
def test_16_bit_policy_gives_similar_scores(predictor, policy):
    pairs = [*PAIRS[:8], ("Who?", "Ada")]
    actual = predict(create_cascade_answerer(dtype=policy).predictor, pairs, "high")
    expected = predict(predictor, pairs, "high")
    for name in ("score", "no_answer_score"):
        assert np.isfinite(actual[name]).all()
        # Rounding can move a pointer, which changes the later stages of that row.
        assert np.quantile(np.abs(actual[name] - expected[name]), 0.75) < 0.03
