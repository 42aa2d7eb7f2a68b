import itertools
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from small_models import sample_normal

from dcn_keras.inference.postprocessor import finalize_spans, rank_candidates
from dcn_keras.text.offsets import TextBuffer
from dcn_keras.text.spans import SpanSearch, find_candidates
from dcn_keras.text.tokenizers import Tokens
from dcn_keras.text.windows import Windows


@pytest.mark.parametrize("seed", range(5))
def test_span_ranking_matches_an_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    logits = 2 * sample_normal(rng, 3, 2, 17)
    is_word_start, is_word_end = rng.random((2, 48)) < 0.8
    flags = tf.constant(is_word_start), tf.constant(is_word_end)
    tokens = Tokens(None, tf.range(48), None, *flags, None, cell_index=tf.zeros(48, tf.int32))
    fields = [2, 0, 2], [0, 16, 32], [16] * 3, [0, 0, 5], [9, 16, 16]
    windows = Windows(*map(tf.constant, fields))
    candidates = find_candidates(
        logits, windows, tokens, SpanSearch(tf.constant(4), 3, allow_overlap=True)
    )
    ranking = rank_candidates(candidates, windows.row, tf.constant(3), 4)

    for row, window_indices in ((0, [1]), (2, [0, 2])):
        weights, odds = {}, []
        for index in window_indices:
            _, offset, _, owned_start, owned_end = np.array(fields)[:, index]
            start, end = np.exp(logits[index, :, 1:] - logits[index, :, :1])
            odds.append(np.sqrt(start.sum() * end.sum()))
            valid = {
                (s, e): start[s] * end[e]
                for s, e in itertools.product(range(16), repeat=2)
                if 0 <= e - s < 3 and is_word_start[offset + s] and is_word_end[offset + e]
            }
            for (s, e), weight in valid.items():
                if owned_start <= s < owned_end:
                    weights[offset + s, offset + e] = weight * odds[-1] / sum(valid.values())
        best = sorted(weights, key=weights.get, reverse=True)[:4]
        no_answer = 1 / (1 + max(odds))
        expected = [weights[span] / sum(weights.values()) * (1 - no_answer) for span in best]
        np.testing.assert_allclose(ranking.score[row], expected, rtol=1e-4)
        spans = [ranking.gather(field)[row] for field in (candidates.start, candidates.end)]
        np.testing.assert_array_equal(np.transpose(spans), best)
        assert ranking.no_answer_score[row].numpy() == pytest.approx(no_answer, rel=1e-4)
    assert ranking.index[1].numpy().tolist() == [-1] * 4


def test_document_ranking_matches_numpy(joint, rows):
    question, documents = "Who built the mill?", ["Oslo", *(row["context"] for row in rows[:12:3])]
    results = joint.answer([question] * len(documents), documents, top_k=20)
    no_answer_scores = np.array([answers[0].no_answer_score for answers in results])
    odds = (1 - no_answer_scores) / no_answer_scores
    expected = Counter()
    for index, answers in enumerate(results):
        for answer in answers:
            probability = answer.score / (1 - answer.no_answer_score) * odds[index] / odds.sum()
            expected[index, answer.start, answer.end] = probability * (1 - no_answer_scores.min())

    ranked = joint.answer(question, documents, top_k=20)
    scores = {(answer.document, answer.start, answer.end): answer.score for answer in ranked}
    assert scores == pytest.approx(dict(expected.most_common(20)), rel=1e-4)
    assert list(scores.values()) == sorted(scores.values(), reverse=True)
    assert len({answer.document for answer in ranked}) > 1
    assert ranked[0].no_answer_score == pytest.approx(no_answer_scores.min(), rel=1e-4)
    assert all(documents[a.document][a.start : a.end] == a.answer for a in ranked)


def test_punctuation_alone_is_returned_only_as_the_best_span():
    buffer = TextBuffer(tf.constant(["Oslo. Lima — 5 %"]))
    start, end = tf.constant(
        [[[0, 4, 11, 6, 17], [4, 0, 11, 0, 0]], [[4, 5, 14, 10, 18], [5, 4, 14, 0, 0]]]
    )
    scores = tf.constant([[0.5, 0.2, 0.1, 0.05, 0.01]] * 2)
    outputs = finalize_spans(buffer, tf.zeros((2, 1), tf.int32), start, end, scores, 3)
    assert outputs["answer"].numpy().tolist() == [[b"Oslo", b"Lima", b"%"], [b".", b"Oslo", b""]]
