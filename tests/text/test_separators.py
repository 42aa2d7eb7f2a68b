import itertools

import pytest
import tensorflow as tf

from dcn_keras.text import WordTokenizer


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Item\tNet price\nOak desk\t90\nSee you\nsoon",
            ["Item", "Net price", "Oak desk", "90", "See you\nsoon"],
        ),
        ("| Oak desk | 90 |", ["|", "Oak desk", "|", "90", "|"]),
        ("Oak desk    2    90", ["Oak desk", "2", "90"]),
        ("Run ls | wc to count.", ["Run ls | wc to count."]),
        ("It ended.   Then\n\tit began.", ["It ended.   Then\n\tit began."]),
    ],
)
def test_cell_index_changes_only_between_table_cells(text, expected):
    tokens = WordTokenizer(["a"])(tf.constant([text]))
    entries = zip(
        *(x.numpy() for x in (tokens.cell_index, tokens.starts, tokens.ends)), strict=True
    )
    cells = [list(group) for _, group in itertools.groupby(entries, lambda entry: entry[0])]
    assert [text[cell[0][1] : cell[-1][2]] for cell in cells] == expected
