import pandas as pd
import pytest
import tensorflow as tf
from data.samples import FLAT_ROWS, ROWS, assert_sample_records
from support import convert_to_squad

from dcn_keras import InputError
from dcn_keras.data import load_records


def create_dataset():
    answers = {key: [row["answers"][key] for row in ROWS] for key in ("text", "answer_start")}
    columns = pd.DataFrame(ROWS).to_dict("list") | {"answers": answers}
    return tf.data.Dataset.from_tensor_slices(columns)


@pytest.mark.parametrize(
    "create_source",
    [
        lambda: ROWS,
        lambda: iter(FLAT_ROWS),
        lambda: convert_to_squad(ROWS),
        lambda: pd.DataFrame(ROWS),
        lambda: pd.DataFrame(FLAT_ROWS).astype({"answer_start": float}),
        lambda: pd.DataFrame(FLAT_ROWS).convert_dtypes(),
        create_dataset,
        lambda: create_dataset().batch(2),
    ],
)
def test_objects_give_the_same_records(create_source):
    assert_sample_records(load_records(create_source()))


def test_batched_dataset_accepts_column_names():
    dataset = tf.data.Dataset.from_tensors({"query": ["A?", "B?"], "context": ["a", "b"]})
    records = load_records(dataset, columns={"question": "query"})
    assert [record[1:3] for record in records] == [("A?", "a"), ("B?", "b")]


def test_non_iterable_raises_input_error():
    with pytest.raises(InputError, match="received NoneType"):
        load_records(None)
