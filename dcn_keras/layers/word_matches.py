"""Features that mark the words which the document and the question have in common."""

from keras import ops

from dcn_keras.layers.common import Tensor

MATCH_FEATURE_COUNT = 3
_PREFIX_BYTES = 5
# Gives the features about the norm of a word vector, so that few steps make their weights matter.
_FEATURE_SCALE = 4.0


def compute_match_features(
    document_characters: Tensor, question_characters: Tensor
) -> tuple[Tensor, Tensor]:
    """Returns float32 features of the document (B, m, 3) and of the question (B, n, 3).

    They tell whether the other text has the word, whether it has the word's first five bytes, and
    the inverse of a shared word's count in the document. Words are compared by their bytes
    (B, t, 16), ignoring ASCII case, so unknown words match too.
    """
    document, question = map(_lowercase_ascii, (document_characters, question_characters))
    is_same_byte = ops.equal(document[:, :, None], question[:, None])  # (B, m, n, 16)
    word = ops.cast(ops.all(is_same_byte, axis=3), "float32")
    prefix = ops.cast(ops.all(is_same_byte[..., :_PREFIX_BYTES], axis=3), "float32")
    rarity = word / ops.maximum(ops.sum(word, axis=1, keepdims=True), 1.0)
    pairs = _FEATURE_SCALE * ops.stack([word, prefix, rarity], axis=3)
    return ops.max(pairs, axis=2), ops.max(pairs, axis=1)


def _lowercase_ascii(characters: Tensor) -> Tensor:
    is_capital = (characters >= ord("A")) & (characters <= ord("Z"))
    return ops.where(is_capital, characters + (ord("a") - ord("A")), characters)
