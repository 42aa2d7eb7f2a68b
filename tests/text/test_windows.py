import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from dcn_keras.text.windows import split_windows


@given(st.lists(st.integers(0, 900), max_size=4), st.integers(1, 30), st.integers(0, 50))
def test_each_token_is_owned_once_with_its_margins(lengths, margin, extra_tokens):
    window = 3 * margin + extra_tokens
    windows = split_windows(tf.constant(lengths, tf.int32), window, margin)
    owned = [[] for _ in lengths]
    for row, offset, length, start, end in zip(*map(np.array, windows), strict=True):
        assert 0 < length <= window
        assert offset + length <= lengths[row]
        assert start >= margin or offset == 0
        assert length - end >= margin or offset + length == lengths[row]
        owned[row].extend(range(offset + start, offset + end))
    assert owned == [list(range(length)) for length in lengths]
