"""Data and helpers that several test files use."""

import json
import os
import random
import socket
import subprocess
import sys
import time
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
# Public data sets are not part of the project. Tests that need them skip without them.
PUBLIC_DATA = Path(os.environ.get("DCN_TEST_DATA", ROOT.parent / "shared" / "data"))
requires_public_data = pytest.mark.skipif(not PUBLIC_DATA.exists(), reason="no public data")
CASES = [json.loads(line) for line in (ROOT / "tests/cases/texts.jsonl").read_bytes().splitlines()]
CHECKPOINTS = ROOT / "tests/checkpoints"
DCN = [sys.executable, "-m", "dcn_keras"]

_NAMES = "Ada", "Bram", "Cleo", "Dov", "Edda", "Finn", "Greta", "Hugo", "Ines", "Jun"
_CITIES = "Oslo", "Lima", "New Delhi", "Kyoto", "Cape Town", "Quito", "Turin", "Accra"
_BUILDINGS = "mill", "bridge", "school", "harbour", "library", "tower"


def generate_rows(count, seed=0):
    """Returns questions about who built what, where and when."""
    rng = random.Random(seed)
    rows = []
    while len(rows) < count:
        facts = [
            (rng.choice(_NAMES), building, rng.choice(_CITIES), str(rng.randrange(1900, 1930)))
            for building in rng.sample(_BUILDINGS, rng.randint(1, 4))
        ]
        sentences = ["{} built the {} in {} in {}. ".format(*fact) for fact in facts]
        index = rng.randrange(len(facts))
        name, building, city, year = facts[index]
        for question, text in (("Who built", name), ("Where is", city), ("How old is", year)):
            start = len("".join(sentences[:index])) + sentences[index].index(text)
            row = {
                "id": f"q{len(rows)}",
                "question": f"{question} the {building}?",
                "context": "".join(sentences).strip(),
                "answers": {"text": [text], "answer_start": [start]},
            }
            rows.append(row)
    return rows[:count]


def convert_to_squad(rows):
    def create_paragraph(row):
        pairs = zip(row["answers"]["text"], row["answers"]["answer_start"], strict=True)
        answers = [{"text": text, "answer_start": start} for text, start in pairs]
        qa = {"id": row["id"], "question": row["question"], "answers": answers}
        return {"context": row["context"], "qas": [qa | {"is_impossible": not answers}]}

    return {"data": [{"title": "Buildings", "paragraphs": [create_paragraph(row) for row in rows]}]}


def write_json_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_reference_outputs(name):
    """Returns the outputs of Transformers that `checkpoints/generate.py` stored."""
    return [json.loads(line) for line in (CHECKPOINTS / f"{name}.jsonl").read_bytes().splitlines()]


def use_as_tfds_squad(path, monkeypatch):
    """Makes TFDS build every split of SQuAD from one local file, in a directory beside it."""
    import tensorflow_datasets as tfds

    manager = tfds.download.DownloadManager
    monkeypatch.setattr(manager, "download_and_extract", lambda _, urls: dict.fromkeys(urls, path))
    monkeypatch.setattr("tensorflow_datasets.core.utils.gcs_utils._is_gcs_disabled", True)
    # TFDS reads the variable once, on import. Its default directory is the user's own.
    directory = path.parent / "tfds"
    monkeypatch.setattr("tensorflow_datasets.core.constants.DATA_DIR", str(directory))
    monkeypatch.setenv("TFDS_DATA_DIR", str(directory))
    assert Path(tfds.builder("squad").data_dir).is_relative_to(directory)


def parse_html(html):
    """Returns a page's tag names and its text nodes."""
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(html)
    return tags, texts


def run_dcn(*arguments, **options):
    command = [*DCN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def wait_until(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)


def get_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def assert_same_weights(actual, expected, tolerance=0.0):
    for a, b in zip(actual.get_weights(), expected.get_weights(), strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance)


def assert_same_answers(actual, expected):
    for a, b in zip(actual, expected, strict=True):
        assert dict(a) == pytest.approx(dict(b), abs=1e-5)
