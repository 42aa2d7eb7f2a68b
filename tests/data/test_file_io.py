import gzip

import pytest
from data.samples import ROWS, format_csv, format_json_lines, load_content

from dcn_keras import InputError
from dcn_keras.data.file_io import read_text


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32-le", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", format_csv()), ("a.json", '["Zoë"]'), ("a.jsonl", '"Zoë"\n')],
    ids=lambda value: value[:7],
)
def test_other_encoding_raises_input_error(tmp_path, name, text, encoding):
    with pytest.raises(InputError, match=f"{name} is not UTF-8"):
        load_content(tmp_path / name, text.encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["The shop opened in 1977.", "Магазин открылся в 1977 году."])
def test_utf16_that_is_also_valid_utf8_raises_input_error(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    with pytest.raises(InputError, match="UTF-16"):
        read_text(tmp_path / "a.txt", 1000)


@pytest.mark.parametrize(
    "text", ["Hello \0 there.", "\0a\0", "One\0two\0six\0", "End" + "\0" * 900]
)
def test_utf8_with_nul_is_read(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert read_text(tmp_path / "a.txt", 1000) == text


def test_size_limit_counts_bytes_after_the_byte_order_mark(tmp_path):
    (tmp_path / "a.txt").write_bytes("éé\r\n".encode("utf-8-sig"))
    assert read_text(tmp_path / "a.txt", 6) == "éé\r\n"
    with pytest.raises(InputError, match="limit of 5 bytes"):
        read_text(tmp_path / "a.txt", 5)


def test_truncated_gzip_raises_input_error(tmp_path):
    with pytest.raises(InputError, match=r"a\.jsonl\.gz is not a valid gzip file"):
        load_content(tmp_path / "a.jsonl.gz", gzip.compress(format_json_lines(ROWS).encode())[:-20])


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.jsonl"])
def test_ascii_data_in_utf16_without_a_byte_order_mark_raises_input_error(tmp_path, name):
    rows = [{"question": "Who?", "context": "Ada"}]
    text = format_csv(rows) if name == "a.csv" else format_json_lines(rows)
    with pytest.raises(InputError, match=f"{name} is not UTF-8"):
        load_content(tmp_path / name, text.encode("utf-16-le"))
