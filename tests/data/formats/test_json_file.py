import gzip
import json

import pytest
from data.samples import ROWS, assert_sample_records, drop_key, format_json_lines, load_content
from support import convert_to_squad

from dcn_keras import InputError

SQUAD = convert_to_squad(ROWS)
FILES = {
    "squad.json": json.dumps(SQUAD),
    "windows.json": "\ufeff" + json.dumps(SQUAD, indent=1).replace("\n", "\r\n"),
    "list.json": json.dumps(ROWS),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "lines.json": format_json_lines(ROWS),
    "concatenated.json": "".join("\ufeff" + json.dumps([row], indent=1) for row in ROWS),
    "flat.jsonl": format_json_lines(ROWS),
    "blank-lines.ndjson": "\ufeff" + format_json_lines(ROWS, "\r\n\r\n\ufeff"),
    "integer-ids.jsonl": format_json_lines([r | {"id": int(r["id"]), "extra": [1]} for r in ROWS]),
    "float-ids.jsonl": format_json_lines([row | {"id": float(row["id"])} for row in ROWS]),
    "database-ids.jsonl": format_json_lines([row | {"_id": {"$oid": "f"}} for row in ROWS]),
    "no-ids.jsonl": format_json_lines(drop_key("id", ROWS)),
    "compressed.JSONL.GZ": gzip.compress(format_json_lines(ROWS).encode()),
}


@pytest.mark.parametrize("name", FILES)
def test_layouts_give_the_same_records(tmp_path, name):
    assert_sample_records(load_content(tmp_path / name, FILES[name]))


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize(
    ("second_line", "message"),
    [
        ("{oops", "line 2, column 2: invalid JSON"),
        ('{"question": ', r"line [23], column \d+: invalid JSON"),
        ("[" + "9" * 5000 + "]", "line 2: .*digits"),
        ("[1]", r"line 2, \[0\]: expected an object"),
        (json.dumps(drop_key("context", ROWS)[1]), "line 2: context is missing"),
        (json.dumps(ROWS[1] | {"question": " "}), "line 2: question is empty"),
        (json.dumps(ROWS[1] | {"context": ["a"]}), "line 2: context must be text"),
        (json.dumps(ROWS[1] | {"context": "\ud83d"}), "line 2: context is not valid UTF-8"),
        (json.dumps(drop_key("answers", ROWS)[1]), "line 2: answers is missing"),
        (json.dumps(ROWS[1] | {"id": "0"}), "line 2: id '0' already"),
    ],
    ids=lambda value: value[:30],
)
def test_error_names_the_file_the_line_and_the_field(tmp_path, name, second_line, message):
    with pytest.raises(InputError, match=f"{name}, {message}"):
        load_content(tmp_path / name, f"{json.dumps(ROWS[0])}\n{second_line}\n", labelled=True)


def test_error_in_squad_layout_names_the_json_path(tmp_path):
    content = json.dumps(convert_to_squad([ROWS[0] | {"question": ""}]))
    with pytest.raises(InputError, match=r"a.json, data\[0\].paragraphs\[0\].qas\[0\]: question"):
        load_content(tmp_path / "a.json", content)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize("depth", [2_000, 1_000_000])
@pytest.mark.parametrize("template", ["%s", '{"question": "a", "context": "b", "answers": %s}'])
def test_deep_nesting_raises_input_error(tmp_path, name, depth, template):
    with pytest.raises(InputError, match=f"{name}.*nested too deeply"):
        load_content(tmp_path / name, template % ("[" * depth + "]" * depth))
