import json
import runpy
import sys

import pytest
from support import ROOT

from dcn_keras import InputError
from dcn_keras.cli.main import run

pytest.importorskip("apache_beam")

import grpc

from dcn_keras.beam import QuestionAnswererHandler

# The default runner, Prism, would download a binary.
RUNNER_FLAGS = [
    "--runner=FnApiRunner",
    "--direct_num_workers=2",
    "--direct_running_mode=multi_processing",
]


def read_lines(paths):
    rows = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    return sorted(rows, key=lambda row: row["id"])


@pytest.fixture(autouse=True)
def _listen_on_loopback(monkeypatch):
    """The runner's servers would otherwise listen on all interfaces."""
    create_server = grpc.server

    def create_loopback_server(*args, **kwargs):
        server = create_server(*args, **kwargs)
        add_port = server.add_insecure_port
        server.add_insecure_port = lambda _: add_port("localhost:0")
        return server

    monkeypatch.setattr(grpc, "server", create_loopback_server)


def test_two_worker_processes_match_dcn_predict(tiny_preset, data_file, tmp_path, monkeypatch):
    flags = f"--model={tiny_preset}", f"--data={data_file}"
    monkeypatch.setattr(sys, "argv", ["", *flags, *RUNNER_FLAGS, f"--output={tmp_path / 'shard'}"])
    runpy.run_path(str(ROOT / "examples/beam_pipeline.py"), run_name="__main__")
    run(["predict", *flags, "--precision=float32", f"--output={tmp_path / 'expected.jsonl'}"])

    shards = list(tmp_path.glob("shard-*.jsonl"))
    assert len(shards) == 2
    expected = read_lines([tmp_path / "expected.jsonl"])
    assert read_lines(shards) == [pytest.approx(row, abs=1e-4) for row in expected]


def test_handler_returns_one_result_for_each_element(tiny, rows):
    batch = [rows[0], rows[0], (rows[0]["question"], rows[0]["context"])]
    handler = QuestionAnswererHandler(no_answer_threshold=0)
    results = handler.run_inference(batch, tiny)
    assert [(r.example, r.inference["answer"]) for r in results] == [(e, "") for e in batch]
    results = handler.run_inference(batch, tiny, {"no_answer_threshold": 1})
    assert [r.inference["answer"] for r in results] == [tiny.answer(rows[0]).answer] * 3
    with pytest.raises(InputError, match="must be one question"):
        handler.run_inference([rows[:2]], tiny)
