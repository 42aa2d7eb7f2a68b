from hypothesis import given
from hypothesis import strategies as st
from support import parse_html

from dcn_keras.utils.html import highlight_spans


@given(st.text("ab<>&\"' \n東", max_size=30), st.data())
def test_highlight_spans_preserves_the_text(text, data):
    span = st.lists(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted)
    tags, texts = parse_html(highlight_spans(text, {"a": data.draw(span), "b": data.draw(span)}))
    assert "".join(texts) == text
    assert set(tags) <= {"div", "mark"}


def test_highlight_spans_truncates_distant_text():
    _, texts = parse_html(highlight_spans(f"{'a' * 9000}here{'b' * 9000}", {"x": (9000, 9004)}))
    assert texts == [f" … {'a' * 400}", "here", f"{'b' * 400} … "]
