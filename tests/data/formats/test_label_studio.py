import pytest
from data.samples import CASE_FILES

from dcn_keras import InputError
from dcn_keras.data import Label, load_records, stream_records

SPAN = {"value": {"start": 0, "end": 4, "text": "Oslo"}}


def create_task(annotations):
    return {"id": 9, "data": {"question": "Who?", "text": "Oslo won."}, "annotations": annotations}


def test_export_gives_labelled_questions():
    records = load_records(CASE_FILES / "label-studio.json", labelled=True)
    assert [(record.id, record.question, record.answers) for record in records] == [
        ("1", "Who built the ferry?", (Label("Ada Lindqvist", 36),)),
        ("2", "Where does the ferry sail to?", (Label("Norra Island", 86),)),
    ]


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ([], None),
        ([{"result": [SPAN], "was_cancelled": True}], None),
        ([{"result": []}], ()),
        ([{"result": [{"value": {"start": 5, "end": 8, "text": None}}]}], (Label("won", 5),)),
        ([{"result": [{"value": {"choices": ["Easy"]}}, SPAN]}], (Label("Oslo", 0),)),
    ],
)
def test_only_submitted_spans_are_labels(annotations, expected):
    assert load_records([create_task(annotations)])[0].answers == expected


def test_malformed_annotations_are_an_error_only_if_labels_are_read():
    assert [record.id for record in stream_records([create_task([1])])] == ["9"]
    with pytest.raises(InputError, match="record 0: annotations must be"):
        load_records([create_task([1])])
