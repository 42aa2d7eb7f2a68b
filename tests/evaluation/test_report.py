from support import parse_html

from dcn_keras import Answer, evaluation
from dcn_keras.data import Label, Record

MARKUP = "<img src=x onerror=alert(1)> &amp;"


def test_report_shows_calibration_error_and_confident_errors_first(tmp_path):
    records = [Record(str(i), f"Q{i}?", "a cat, a dog", (Label("cat", 2),)) for i in range(4)]
    cat, dog = ("cat", 2, 5), ("dog", 9, 12)
    cases = (cat, 1.0), (dog, 0.2), (dog, 0.9), (cat, 0.28)
    answers = {str(i): Answer(*span, p, 0.0, iterations=2) for i, (span, p) in enumerate(cases)}
    evaluation.evaluate(records, answers.items(), tmp_path / "r.html")
    _, texts = parse_html((tmp_path / "r.html").read_text())
    # Two bins, each half right, with mean scores of 24 and 95.
    assert any("is 35.5 points" in text for text in texts)
    assert [text for text in texts if text.endswith("?")] == ["Q2?", "Q1?"]


def test_report_escapes_text_and_has_no_external_resources(tmp_path):
    records = [
        Record(MARKUP, MARKUP, f"{MARKUP} one", (Label(MARKUP),)),
        Record("unanswerable", "Why?", "Because.", ()),
        Record("no prediction", "Who?", "Ada.", (Label("Bram", 90),)),
    ]
    evaluation.evaluate(records, [(MARKUP, "<script>"), ("unanswerable", "")], tmp_path / "r.html")
    tags, texts = parse_html((tmp_path / "r.html").read_text())
    assert not {"img", "script", "link", "a"} & set(tags)
    assert texts.count(MARKUP) == 2
    assert any("1 questions have no prediction" in text for text in texts)
