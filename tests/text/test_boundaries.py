import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from dcn_keras.text.boundaries import adjust_boundaries
from dcn_keras.text.offsets import TextBuffer, encode_texts


def adjust(context, start, end):
    offsets = (tf.constant([[len(context[:index].encode())]]) for index in (start, end))
    buffer = TextBuffer(encode_texts(["Another text: +1 415 555 0100", context]))
    start, end = (int(offset[0, 0]) for offset in adjust_boundaries(buffer, [[1]], *offsets))
    return context.encode()[start:end].decode()


@pytest.mark.parametrize(
    ("context", "span", "expected"),
    [
        ("Zoë: call (020) 7946 0169 today.", "7946 0169", "(020) 7946 0169"),
        ("Call (020) 7946 0169.", "020) 7946 0169", "(020) 7946 0169"),
        ("Call +1 415 555 0132 or write.", "1 415 555 0132", "+1 415 555 0132"),
        ("Call \x00 +44 (0)20 7946 0169, 2 lines.", "7946", "+44 (0)20 7946 0169"),
        ("Call 415-555-0132.", "555-0132", "415-555-0132"),
        ("Write to ada.holt@example.co.uk.", "holt@example", "ada.holt@example.co.uk"),
        ("See https://example.com/a?b=1.", "example.com", "https://example.com/a?b=1"),
        ("Invoice INV-2027-0042, due now.", "2027-0042,", "INV-2027-0042"),
        (
            "The Foreign Function Interface. It",
            "Foreign Function Interface.",
            "Foreign Function Interface",
        ),
        ("Oslo (Norway) won", "Oslo (", "Oslo"),
        ("Oslo (Norway) won", "Norway)", "Norway"),
        ("Oslo (Norway) won", "(Norway", "Norway"),
        ('He said "no".', 'no"', "no"),
        ('In "Money," he wrote.', 'Money,"', "Money"),
        ("It is in Oslo.", "Oslo.", "Oslo"),
        ("It is in the EU.", "the EU.", "the EU"),
        ("Name: Ada", ": Ada", "Ada"),
    ],
)
def test_span_is_extended_to_identifier_and_loses_stray_marks(context, span, expected):
    start = context.index(span)
    assert adjust(context, start, start + len(span)) == expected


@pytest.mark.parametrize(
    ("context", "span"),
    [
        ("The mill ran 1902-1911.", "1902"),
        ("It was due on 2027-01-08.", "2027"),
        ("In the mid-1980s it grew.", "1980s"),
        ("Acme Inc. sold it.", "Acme Inc."),
        ("The U.S. won.", "U.S."),
        ("Oslo (Norway) won", "Oslo (Norway)"),
        ("He is 5'11\" tall.", "5'11\""),
        ("It uses C++ and .NET.", "C++ and .NET"),
        ("It fell to -5.", "-5"),
        ("Use ; here.", ";"),
    ],
)
def test_complete_span_is_unchanged(context, span):
    start = context.index(span)
    assert adjust(context, start, start + len(span)) == span


@given(st.text(st.sampled_from('aZ09 +-.,()@"é京\n\x00'), min_size=1, max_size=400), st.data())
def test_adjusted_span_is_never_empty_and_stays_on_character_boundaries(context, data):
    start = data.draw(st.integers(0, len(context) - 1))
    adjusted = adjust(context, start, data.draw(st.integers(start + 1, len(context))))
    assert adjusted
    assert adjusted in context
