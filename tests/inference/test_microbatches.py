import itertools

import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from dcn_keras.inference.microbatches import get_microbatch_bounds


@given(st.lists(st.sampled_from([16, 48, 176, 304, 5000]), max_size=90).map(sorted))
def test_microbatch_has_a_power_of_two_rows_of_one_length(lengths):
    bounds = get_microbatch_bounds(tf.constant(lengths, tf.int32), 1024).numpy().tolist()
    batches = [lengths[start:end] for start, end in itertools.pairwise(bounds)]
    assert list(itertools.chain(*batches)) == lengths
    for batch in batches:
        assert len(set(batch)) == len(batch).bit_count() == 1
        assert len(batch) == 1 or sum(batch) <= 1024
    assert sum(len(batch) == 1 and batch[0] < 512 for batch in batches) <= 4
