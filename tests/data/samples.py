"""One small dataset in several layouts, and functions that serialize it."""

import csv
import io
import json
from pathlib import Path

from dcn_keras.data import Label, load_records

CASE_FILES = Path(__file__).parent.parent / "cases" / "files"
CONTEXT = '  Zoë said, "open; shut"\nin 2004. ' + "x" * 1000 + " Lima."
FLAT_ROWS = [
    {"id": str(index), "question": question, "context": CONTEXT}
    | {"answer": answer, "answer_start": CONTEXT.index(answer)}
    for index, (question, answer) in enumerate(
        [("Who?", "Zoë"), ("When?", "2004"), ("Where?", "Lima")]
    )
]
ROWS = [
    {key: row[key] for key in ("id", "question", "context")}
    | {"answers": {"text": [row["answer"]], "answer_start": [row["answer_start"]]}}
    for row in FLAT_ROWS
]


def assert_sample_records(records):
    assert [record[:4] for record in records] == [
        (row["id"], row["question"], CONTEXT, (Label(row["answer"], row["answer_start"]),))
        for row in FLAT_ROWS
    ]


def format_csv(rows=FLAT_ROWS, header=None, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header or list(rows[0]), *(r.values() for r in rows)])
    return text.getvalue()


def format_json_lines(rows, line_ending="\n"):
    return "".join(json.dumps(row) + line_ending for row in rows)


def drop_key(key, rows):
    return [{name: value for name, value in row.items() if name != key} for row in rows]


def load_content(path, content, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_records(path, **options)


def get_answers(records):
    return [record.answers for record in records]
