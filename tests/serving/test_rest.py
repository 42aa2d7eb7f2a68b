import json

import pytest

from dcn_keras import InputError
from dcn_keras.serving import rest

ROW = {"question": "Who?", "context": "Ada."}


def create_body(context):
    return b'{"instances": [{"question": "Who?", "context": %s}]}' % context


@pytest.mark.parametrize(
    ("body", "expected_context"),
    [
        (create_body(b'"caf\xe9"'), b"caf\xe9"),
        (create_body(b'"\xed\xa0\x80"'), b"\xed\xa0\x80"),
        (create_body(rb'"\ud83c\uDF89"'), "🎉".encode()),
        (create_body(rb'"\\ud800"'), rb"\ud800"),
        (create_body(b'"a"') + rb" trailing \ud800", b"a"),
        (b"\xef\xbb\xbf \n" + create_body(b'"a"'), b"a"),
        (create_body(b'{"b64": "YQ=="}'), b"a"),
        (create_body(b'{"b64": "YQ"}'), b"a"),
        (create_body(b'{"b64": "YWI"}'), b"ab"),
        (create_body(rb'{"b64": "YW\nJj\n"}'), b"abc"),
    ],
)
def test_parse_request_accepts_what_tf_serving_accepts(body, expected_context):
    assert rest.parse_request(body).contexts == [expected_context]


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        (b"", "JSON Parse error"),
        (b"{", "JSON Parse error"),
        (b"\xff", "JSON Parse error"),
        (json.dumps({"instances": [ROW]}).encode("utf-16"), "JSON Parse error"),
        (b"[" * 2_000_000, "nested too deeply"),
        (create_body(rb'"\ud800"'), r"Lone surrogate \\ud800 at offset 48"),
        (create_body(rb'"\ud800\u0041"'), "Lone surrogate"),
        (create_body(rb'"\\\udc80"'), "Lone surrogate"),
        (create_body(b"1"), "must be a string"),
        (create_body(b'["a"]'), "must be a string"),
        (create_body(b'{"b64": "Y"}'), "not valid base64"),
        (create_body(b'{"b64": "YQ="}'), "not valid base64"),
        (create_body('{"b64": "é"}'.encode()), "not valid base64"),
        ([], "either 'instances' or 'inputs'"),
        ({"instances": [ROW], "inputs": {}}, "either 'instances' or 'inputs'"),
        ({"instances": []}, "non-empty list"),
        ({"instances": [ROW] * 4097}, "at most 4096 rows; received 4097"),
        ({"instances": [{"question": "Who?"}]}, "Instance 0 must have exactly"),
        ({"instances": [ROW, ROW | {"extra": ""}]}, "Instance 1 must have exactly"),
        ({"instances": [ROW], "signature_name": 1}, "'signature_name' must be a string"),
        ({"inputs": {"question": ["a"]}}, "list named 'context'"),
        ({"inputs": {"question": ["a"], "context": ["a", "b"]}}, "received 1 and 2"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_parse_request_rejects_invalid_body(body, expected_message):
    with pytest.raises(InputError, match=expected_message):
        rest.parse_request(body if isinstance(body, bytes) else json.dumps(body).encode())
