"""The equations of DCN and DCN+ in NumPy, for one unpadded example. Words are columns."""

from collections import Counter

import numpy as np


def apply_column_softmax(x):
    exp = np.exp(x - x.max(axis=0))
    return exp / exp.sum(axis=0)


def run_lstm_step(x, h, c, kernel, recurrent, bias):
    i, f, g, o = np.split(kernel.T @ x + recurrent.T @ h + bias, 4)
    c = c / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
    return np.tanh(c) / (1 + np.exp(-o)), c


def run_lstm(columns, layer):
    weights = layer.input_product.kernel, layer.recurrent_kernel, layer.input_product.bias
    h = c = np.zeros(layer.units)
    states = []
    for x in columns.T:
        h, c = run_lstm_step(x, h, c, *map(np.array, weights))
        states.append(h)
    return np.stack(states, axis=1)


def run_bidirectional_lstm(columns, layer):
    backward = run_lstm(columns[:, ::-1], layer.backward_lstm)[:, ::-1]
    return np.vstack([run_lstm(columns, layer.forward_lstm), backward])


def encode_characters(word, layer):
    embeddings = np.array(layer.embeddings)[[255, *word]]
    kernel, bias = layer.filters.get_weights()
    responses = [embeddings[i : i + 5].ravel() @ kernel + bias for i in range(len(embeddings) - 4)]
    return np.tanh(np.max(responses, axis=0))


def match_words(words, other_words, document_words):
    words, other_words, document_words = (
        [bytes(list(word)).lower() for word in text]
        for text in (words, other_words, document_words)
    )
    prefixes = {word[:5] for word in other_words}
    features = [
        (1, 1, 1 / document_words.count(word))
        if word in other_words
        else (0, word[:5] in prefixes, 0)
        for word in words
    ]
    return 4 * np.array(features, float)


def encode_pair(document_ids, question_ids, layer, characters=(None, None)):
    def encode_ids(ids, word_bytes, other_bytes, sentinel):
        words = np.array(layer.word_vectors).astype(float)[ids].T
        if word_bytes is not None:
            features = [encode_characters(word, layer.characters) for word in word_bytes]
            words = np.vstack([words, np.transpose(features)])
        if layer.word_matches:
            words = np.vstack([words, match_words(word_bytes, other_bytes, characters[0]).T])
        run = run_lstm if layer.directions == 1 else run_bidirectional_lstm
        return np.column_stack([np.array(sentinel.vector), run(words, layer.lstm)])

    w, b = layer.question_projection.get_weights()
    question = encode_ids(question_ids, *characters[::-1], layer.question_sentinel)
    document = encode_ids(document_ids, *characters, layer.document_sentinel)
    return document, np.tanh(w.T @ question + b[:, None])


def compute_coattention(d, q, single=False):
    affinity = d.T @ q
    a_q = apply_column_softmax(
        affinity
    )  # One distribution over the document for each question word.
    a_d = apply_column_softmax(affinity.T)
    return q @ a_d if single else np.vstack([q, d @ a_q]) @ a_d


def compute_deep_coattention(e_d1, e_q1, layer):
    """DCN+'s inputs to the fusion, apart from the first document encoding."""

    def coattend(e_d, e_q):
        affinity = e_d.T @ e_q
        s_q = e_d @ apply_column_softmax(affinity)
        return e_q @ apply_column_softmax(affinity.T), s_q, s_q @ apply_column_softmax(affinity.T)

    s_d1, s_q1, c_d1 = coattend(e_d1, e_q1)
    e_d2, e_q2 = (run_bidirectional_lstm(summary, layer.lstm) for summary in (s_d1, s_q1))
    s_d2, _, c_d2 = coattend(e_d2, e_q2)
    return np.vstack([s_d1, c_d1, e_d2, s_d2, c_d2])


def compute_fusion(d, c_d, layer):
    return run_bidirectional_lstm(np.vstack([d, c_d]), layer)


def compute_hmn_score(u_t, h, u_s, u_e, layer):
    r = np.tanh(np.array(layer.w_d.kernel).T @ np.concatenate([h, u_s, u_e]))
    w1 = np.vstack([np.array(layer.w1_u.kernel), np.array(layer.w1_r.kernel)]).T
    pieces = w1 @ np.concatenate([u_t, r]) + np.array(layer.w1_r.bias)
    w3, b3 = layer.w3.get_weights()
    if layer.scorer == "mlp":
        return (w3.T @ np.maximum(pieces, 0) + b3).item()
    w2, b2 = layer.w2.get_weights()
    m1 = pieces.reshape(layer.pool_size, -1).max(axis=0)
    m2 = (w2.T @ m1 + b2).reshape(layer.pool_size, -1).max(axis=0)
    return (w3.T @ np.concatenate([m1, m2]) + b3).max()


def run_decoder(u, layer):
    """Returns the start and end scores of each iteration that is taken."""
    s, e = 1, u.shape[1] - 1
    h = c = np.zeros(layer.hidden_size)
    iterations = []
    for _ in range(layer.max_iterations):
        previous_span = s, e
        h, c = run_lstm_step(np.concatenate([u[:, s], u[:, e]]), h, c, *layer.lstm.get_weights())
        alpha = [compute_hmn_score(u_t, h, u[:, s], u[:, e], layer.start_network) for u_t in u.T]
        s = 1 + np.argmax(alpha[1:])
        beta = [compute_hmn_score(u_t, h, u[:, s], u[:, e], layer.end_network) for u_t in u.T]
        e = 1 + np.argmax(beta[1:])
        iterations.append([alpha, beta])
        if (s, e) == previous_span:
            break
    return np.array(iterations)


def compute_overlap_f1(ids, label, span):
    """SQuAD's F1 on ids. Position 0 is the sentinel, and id 1 a word that occurs once."""
    words = [None, *(f"unknown {index}" if id_ == 1 else id_ for index, id_ in enumerate(ids))]
    expected, actual = (Counter(words[s : e + 1] if s else []) for s, e in (label, span))
    overlap = (expected & actual).total()
    return overlap and 2 / (expected.total() / overlap + actual.total() / overlap)
