import pytest

from dcn_keras import Answer
from dcn_keras.data import Label, Record
from recipes.finish_preset import find_lowest_threshold


@pytest.mark.parametrize(("max_f1_loss", "expected"), [(50, 0.5), (25, 0.7), (0, 0.97)])
def test_threshold_counts_only_the_loss_of_correct_answers(max_f1_loss, expected):
    spans = [("Ada", 0.1), ("Ada", 0.65), ("Ada", 0.96), ("won", 0.9999)]
    records = [Record(str(index), "Who?", "Ada won.", (Label("Ada", 0),)) for index in range(4)]
    answers = {
        str(i): Answer(text, 0, 3, 1 - score, score) for i, (text, score) in enumerate(spans)
    }
    assert find_lowest_threshold(records, answers, max_f1_loss) == expected
