import pandas as pd
import pytest
from data.samples import FLAT_ROWS, ROWS, assert_sample_records, load_content

from dcn_keras import InputError
from dcn_keras.data import load_records


@pytest.mark.parametrize(
    "frame",
    [pd.DataFrame(ROWS), pd.DataFrame(FLAT_ROWS).set_index("id"), pd.json_normalize(ROWS)],
    ids=["struct", "index", "list-columns"],
)
def test_layouts_give_the_same_records(tmp_path, frame):
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=2)
    assert_sample_records(load_records(tmp_path / "a.parquet"))


@pytest.mark.parametrize("byte_count", [0, 100, -20])
def test_truncated_file_raises_input_error(tmp_path, byte_count):
    with pytest.raises(InputError, match=r"a\.parquet is not a valid Parquet file"):
        load_content(tmp_path / "a.parquet", pd.DataFrame(ROWS).to_parquet()[:byte_count])
