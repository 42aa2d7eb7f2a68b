import zipfile
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

from dcn_keras import InputError, QuestionAnswerer
from dcn_keras.data import vectors

GLOVE = ", 0.5 -1\nAda 1 2\n. . . 3 4\nAda 9 9\nzyzzyva 5 6e-1\nquokka -4 2\n"


def write_vectors(tmp_path, text):
    (tmp_path / "vectors.txt").write_bytes(text.encode())
    return str(tmp_path / "vectors.txt")


@pytest.mark.parametrize(
    "text", [GLOVE, "\ufeff" + GLOVE.replace("\n", " \r\n\r\n"), "6 2\n" + GLOVE]
)
def test_load_vectors_returns_unique_words_and_a_padded_table(tmp_path, text):
    words, table = vectors.load_vectors(write_vectors(tmp_path, text))
    assert words == [",", "Ada", ". . .", "zyzzyva", "quokka"]
    expected = [[0, 0], [0, 0], [0.5, -1], [1, 2], [3, 4], [5, 0.6], [-4, 2]]
    np.testing.assert_allclose(table, expected, atol=1e-3)


@pytest.mark.parametrize("line", ["cut 1", "word 1 x", "word 1 nan", "word 0.1 2 3"])
def test_invalid_line_raises_input_error_with_its_number(tmp_path, line):
    with pytest.raises(InputError, match=r"vectors.txt, line 7"):
        vectors.load_vectors(write_vectors(tmp_path, GLOVE + line))


def test_glove_comes_from_stanfords_hub_repository(tmp_path, monkeypatch):
    download = mock.Mock(side_effect=[OSError("No network."), str(tmp_path / "glove.zip")])
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(InputError, match=r"Cannot download GloVe.*--embeddings.*No network"):
        vectors.load_vectors("glove")
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as file:
        file.writestr("glove.txt", GLOVE)
    assert vectors.load_vectors("glove").words == [",", "Ada", ". . .", "zyzzyva", "quokka"]
    download.assert_called_with("stanfordnlp/glove", "glove.840B.300d.zip")


def test_export_keeps_vectors_of_words_absent_from_training(tmp_path, rows):
    qa = QuestionAnswerer.from_config("tiny", embeddings=write_vectors(tmp_path, GLOVE))
    qa.fit(rows[:4], epochs=1, verbose=0)
    qa.save_to_preset(tmp_path / "preset")
    path = QuestionAnswerer.from_preset(tmp_path / "preset").export(tmp_path / "export")
    model = tf.saved_model.load(str(path))
    contexts = [f"Ada , {word}" for word in ("zyzzyva", "quokka", "unknown", "unheard")]
    outputs = model.signatures["serving_default"](
        question=tf.constant(["Ada"] * 4), context=tf.constant(contexts)
    )
    zyzzyva, quokka, unknown, unheard = outputs["no_answer_score"].numpy()
    assert unknown == pytest.approx(unheard, abs=1e-6)
    assert min(abs(zyzzyva - unknown), abs(quokka - unknown), abs(zyzzyva - quokka)) > 1e-5
