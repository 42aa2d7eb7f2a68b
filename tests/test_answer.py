import dataclasses

from support import (
    parse_html,
)

from dcn_keras import (
    Answer,
)


def test_answer_is_a_mapping_of_its_documented_keys():
    answer = Answer("Ada", 0, 3, 0.5, 0.25, context="Ada won.", iterations=2)
    expected = {"answer": "Ada", "start": 0, "end": 3, "score": 0.5, "no_answer_score": 0.25}
    assert dict(answer) == dataclasses.asdict(answer) == expected | {"document": 0}


def test_html_highlights_the_span_and_escapes_the_context():
    context = "<script>alert(1)</script> & Ada won."
    start = context.index("Ada")
    tags, texts = parse_html(
        Answer("Ada", start, start + 3, 0.5, 0.1, context=context)._repr_html_()
    )
    assert tags == ["div", "mark", "small"]
    assert texts[1] == "Ada"
    assert "".join(texts[:3]) == context
