from data.samples import CASE_FILES

from dcn_keras.data import Label, load_records
from dcn_keras.data.predictions import read_predictions
from dcn_keras.evaluation import score


def test_ids_and_offsets_come_from_qid_and_char_spans():
    records = load_records(CASE_FILES / "mrqa.jsonl")
    assert [(record.id, record.span) for record in records] == [("m1", (64, 68)), ("m2", (18, 22))]
    assert score(records, read_predictions(CASE_FILES / "mrqa-predictions.json"))["f1"] == 100


def test_every_accepted_answer_is_kept_with_detected_ones_first():
    question = {
        "qid": "a",
        "question": "Who?",
        "answers": ["Christiania", "OSLO"],
        "detected_answers": [{"text": "Oslo", "char_spans": [[4, 7]]}],
    }
    [record] = load_records({"context": "Not Oslo", "qas": [question]})
    assert record.answers == (Label("OSLO", 4), Label("Christiania"))
