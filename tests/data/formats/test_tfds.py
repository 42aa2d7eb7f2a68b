import json

import pytest
from data.samples import ROWS
from support import convert_to_squad, use_as_tfds_squad

from dcn_keras import InputError
from dcn_keras.data import load_records
from dcn_keras.data.sources import iterate_rows

UNANSWERABLE_ROW = ROWS[1] | {"answers": {"text": [], "answer_start": []}}


@pytest.mark.parametrize(
    ("version", "rows"), [("v1.1", ROWS[:2]), ("v2.0", [ROWS[0], UNANSWERABLE_ROW])]
)
def test_split_gives_the_records_of_its_source_file(tmp_path, monkeypatch, version, rows):
    path = tmp_path / "squad.json"
    path.write_text(json.dumps(convert_to_squad(rows)))
    use_as_tfds_squad(path, monkeypatch)
    assert sorted(load_records(f"tfds:squad/{version}:train")) == load_records(path)
    assert sorted(iterate_rows(f"tfds:squad/{version}:train")) == list(iterate_rows(path))
    with pytest.raises(InputError, match="nonexistent"):
        load_records(f"tfds:squad/{version}:nonexistent")
