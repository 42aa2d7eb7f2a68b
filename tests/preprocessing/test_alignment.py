import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PUBLIC_DATA, ROOT, requires_public_data

from dcn_keras.data import Label, Record, load_records
from dcn_keras.preprocessing.alignment import align, locate


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (Label("Oslo", 29), Label("Oslo", 31)),
        (Label("Oslo", 10**9), Label("Oslo", 31)),
        (Label("Oslo"), Label("Oslo", 0)),
        (Label(" Oslo ", 30), Label("Oslo", 31)),
        (Label("lima\n lost"), Label("Lima lost", 20)),
        (Label("host", 5), Label("host", 5)),
        (Label("host"), Label("host", 43)),
        (Label("sted in May", 5), Label("sted in May", 7)),
        (Label("sted in May"), None),
        (Label("Rome", 0), None),
        (Label(" "), None),
    ],
)
def test_locate_returns_the_nearest_match(label, expected):
    assert locate(label, "Oslo hosted in May. Lima lost. Oslo won. A host.") == expected


@pytest.mark.parametrize(
    ("text", "context", "expected_start"),
    [
        ("No", "Norway said no.", 12),
        ("5", "13.5 or 5,000 or 5.", 17),
        ("cafe", "cafe\u0301", None),
        ("राम", "रामायण", None),
        ("Ada", "Ada's mill", 0),
        ("$5", "US$5", 2),
        ("%", "5% more", 1),
        ("a a", "ba a a", 3),
        ("北京", "他在北京工作", 2),
        ("1952", "生于1952年", 2),
        ("서울", "서울에서 산다", 0),
    ],
)
def test_locate_matches_only_whole_words(text, context, expected_start):
    label = locate(Label(text), context)
    assert (label and label.start) == expected_start


@given(st.lists(st.text("ab1é", min_size=1, max_size=3), min_size=2))
def test_locate_finds_the_first_equal_word(words):
    text, *context_words = words
    context = f" {' '.join(context_words)} "
    expected = Label(text, context.index(f" {text} ") + 1) if text in context_words else None
    assert locate(Label(text), context) == expected


def test_align_drops_labels_that_occur_only_inside_words(caplog):
    assert align(load_records(ROOT / "tests/cases/files/label-inside-word.csv")) == []
    assert "Left out 5 questions" in caplog.text


def test_align_logs_moved_offsets_and_dropped_ids(caplog):
    labels = {"moved": Label("won", 2), "exact": Label("Oslo", 0), "absent": Label("Rome", 0)}
    aligned = align([Record(id_, "?", "Oslo won.", (label,)) for id_, label in labels.items()])
    assert [(r.id, r.span) for r in aligned] == [("moved", (5, 8)), ("exact", (0, 4))]
    assert caplog.messages[0].startswith("Moved 1 wrong")
    assert caplog.messages[1].endswith(": absent")


@requires_public_data
def test_align_repairs_every_covid_qa_offset(caplog):
    aligned = align(load_records(PUBLIC_DATA / "covidqa/covid-qa.json.gz"))
    assert len(aligned) == 1380
    assert all(r.context[slice(*r.span)] == r.answers[0].text for r in aligned)
    assert "Moved 234 " in caplog.text
