import numpy as np
import paper
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_models import assert_close, create_lstm_encoder, spell_words

from dcn_keras.layers.word_matches import compute_match_features

TEXTS = st.lists(st.text("aAzZ@[`{é", min_size=1, max_size=7), min_size=1, max_size=12)


def test_features_mark_shared_words_and_prefixes_and_their_rarity():
    document = spell_words(["The", "inventor", "met", "the", "Quokka"])
    question = spell_words(["Who", "invented", "the", "quokka"])
    features = compute_match_features(document[None], question[None])
    document_features, question_features = (np.array(side[0]).tolist() for side in features)
    assert document_features == [[4, 4, 2], [0, 4, 0], [0, 0, 0], [4, 4, 2], [4, 4, 4]]
    assert question_features == [[0, 0, 0], [0, 4, 0], [4, 4, 2], [4, 4, 4]]


@given(TEXTS, TEXTS, st.integers(0, 3))
def test_features_match_python_whatever_the_padding(document, question, padding_count):
    padding = [""] * padding_count
    features = compute_match_features(
        spell_words(document + padding)[None], spell_words(question + padding)[None]
    )
    document, question = spell_words(document), spell_words(question)
    assert_close(features[0][0, : len(document)], paper.match_words(document, question, document))
    assert_close(features[1][0, : len(question)], paper.match_words(question, document, document))


def test_encoder_rejects_matches_without_characters():
    with pytest.raises(ValueError, match="requires a `character_size`"):
        create_lstm_encoder(word_matches=True)
