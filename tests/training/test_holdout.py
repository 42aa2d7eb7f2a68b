import pytest

from dcn_keras.data import Record
from dcn_keras.training.holdout import split_holdout


def create_records(get_context, get_title, count=30_000):
    return [
        Record(str(i), "q", f"context {get_context(i)}", (), get_title(i)) for i in range(count)
    ]


def test_holdout_has_whole_articles_and_the_requested_size():
    records = create_records(lambda i: i, lambda i: f"article {i % 100}")
    train, validation = split_holdout(records, 0.02)
    assert (len(train), len(validation)) == (29_400, 600)
    assert not {r.article for r in train} & {r.article for r in validation}


def test_holdout_is_empty_for_a_small_data_set():
    records = create_records(lambda i: i, lambda i: "", 1000)
    assert split_holdout(records, 0.02) == (records, [])


@pytest.mark.parametrize(
    "get_title",
    [lambda i: "" if i % 50 else f"article {i}", lambda i: f"article {i // 5}"],
    ids=["title_on_first_row", "context_under_two_titles"],
)
def test_holdout_shares_no_context_or_title_with_training(get_title):
    train, validation = split_holdout(create_records(lambda i: i // 10, get_title), 0.02)
    assert len(validation) == 600
    assert not {r.context for r in train} & {r.context for r in validation}
    assert {r.article for r in train} & {r.article for r in validation} <= {""}


def test_holdout_skips_an_oversized_article_at_any_position():
    small = create_records(lambda i: i, lambda i: f"article {i // 300}", 3000)
    large = create_records(lambda i: -1 - i, lambda i: "large", 27_000)
    for index in range(0, 3001, 300):
        assert len(split_holdout(small[:index] + large + small[index:], 0.02)[1]) == 600
