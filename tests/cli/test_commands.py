import gzip
import json
import os
import shutil
import subprocess

import pandas as pd
import pytest
from support import DCN, run_dcn, write_json_lines

from dcn_keras import InputError
from dcn_keras.cli.main import run


def test_ask_prints_only_the_bundled_models_answer(tiny_preset, tmp_path):
    shutil.copytree(tiny_preset, tmp_path / "dcn_mini_en")
    question, context = "Who founded the club?", "In 1987 \0 Mira Holt founded the club in Bergen."
    result = run_dcn(
        "ask", f"--question={question}", "--context_file=-", input=context, cwd=tmp_path
    )
    assert (result.stdout, result.stderr, result.returncode) == ("Mira Holt\n", "", 0)


def test_ask_reads_a_flagfile_and_prints_json(tiny, tiny_preset, rows, tmp_path, capsys):
    context = "\r\n " + rows[0]["context"]
    (tmp_path / "context.txt").write_bytes(context.encode("utf-8-sig"))
    (tmp_path / "flags").write_text(f"--model={tiny_preset}\n--json\n--top_k=2\n")
    paths = f"--flagfile={tmp_path / 'flags'}", f"--context_file={tmp_path / 'context.txt'}"
    run(["ask", *paths, "--question", rows[0]["question"]])
    expected = tiny.answer(rows[0]["question"], context, top_k=2)
    assert json.loads(capsys.readouterr().out) == [pytest.approx(a.span_fields()) for a in expected]


@pytest.mark.parametrize("flag", ["context", "context_file"])
def test_ask_searches_every_repeated_context(tiny, tiny_preset, tmp_path, capsys, flag):
    question, texts = "Who built the mill?", ["Ada built the mill in Oslo in 1910.", "in Lima"]
    paths = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    contexts = [f"--{flag}={value}" for value in (texts if flag == "context" else paths)]
    run(["ask", f"--model={tiny_preset}", f"--question={question}", "--json", *contexts])
    [answer] = json.loads(capsys.readouterr().out)
    assert answer == pytest.approx(dict(tiny.answer(question, texts)))
    assert answer["document"] == 0


def test_ask_rejects_utf16_without_a_byte_order_mark(tmp_path):
    (tmp_path / "a.txt").write_text("The shop opened in 1977.", encoding="utf-16-le")
    with pytest.raises(InputError, match=r"a\.txt is not UTF-8"):
        run(["ask", "--question=When?", f"--context_file={tmp_path / 'a.txt'}"])


def test_ask_stops_decompressing_at_the_size_limit(tmp_path):
    # Reading on to the invalid second member would raise a gzip error.
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a " * 2_250_000) + b"invalid")
    with pytest.raises(InputError, match="longer than the limit of 4,000,000 bytes"):
        run(["ask", "--question=When?", f"--context_file={tmp_path / 'a.gz'}"])


def test_evaluate_scores_a_model_and_its_predictions_equally(
    tiny, tiny_preset, rows, data_file, tmp_path, capsys
):
    unlabelled = [{key: row[key] for key in ("id", "question", "context")} for row in rows]
    data, output = write_json_lines(tmp_path / "new.jsonl", unlabelled), tmp_path / "answers.json"
    model_flags = f"--model={tiny_preset}", "--precision=float32"
    run(["predict", *model_flags, f"--data={data}", f"--output={output}"])
    expected = {row["id"]: a.answer for row, a in zip(rows, tiny.answer(rows), strict=True)}
    assert json.loads(output.read_text()) == expected

    run(["evaluate", f"--data={data_file}", f"--predictions={output}"])
    run(["evaluate", f"--data={data_file}", *model_flags, f"--report={tmp_path / 'r.html'}"])
    metrics = tiny.evaluate(rows)
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == [metrics] * 2
    page = (tmp_path / "r.html").read_text()
    assert f"F1 {metrics['f1']:.1f}" in page
    assert "Iterations taken" in page


def test_column_flags_name_the_columns(tiny_preset, tmp_path, capsys):
    data, output = tmp_path / "a.csv", tmp_path / "answers.json"
    pd.DataFrame({"key": ["k"], "query": ["Who?"], "body": ["Ada"], "gold": ["Ada"]}).to_csv(data)
    columns = {"id": "key", "question": "query", "context": "body", "answer": "gold"}
    data_flags = [f"--data={data}", *(f"--{f}_column={name}" for f, name in columns.items())]
    run(["predict", f"--model={tiny_preset}", *data_flags, f"--output={output}"])
    assert json.loads(output.read_text()) == {"k": "Ada"}
    run(["evaluate", *data_flags, f"--predictions={output}"])
    assert json.loads(capsys.readouterr().out)["f1"] == 100


def test_predict_appends_to_redirected_stdout(tiny_preset, tmp_path):
    data = write_json_lines(tmp_path / "a.jsonl", [{"question": "Who?", "context": "Ada"}])
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open("a") as log:
        flags = f"--model={tiny_preset}", f"--data={data}", "--output=/dev/stdout"
        subprocess.run([*DCN, "predict", *flags], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == 'earlier\n{\n"0": "Ada"\n}\n'


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="requires /dev/full")
def test_full_disk_prints_one_line_with_the_path(data_file, tmp_path):
    (tmp_path / "p.json").write_text('{"q0": "Ada"}')
    (report := tmp_path / "r.html").symlink_to("/dev/full")
    flags = f"--data={data_file}", f"--predictions={tmp_path / 'p.json'}", f"--report={report}"
    result = run_dcn("evaluate", *flags)
    assert (result.returncode, result.stderr) == (1, f"dcn: {report}: No space left on device.\n")


def test_export_writes_the_next_version(tiny_preset, tmp_path, capsys):
    (tmp_path / "1").mkdir()
    run(["export", f"--model={tiny_preset}", f"--output_dir={tmp_path}"])
    assert capsys.readouterr().out == f"{tmp_path / '2'}\n"
    assert (tmp_path / "2/saved_model.pb").exists()


def test_effort_flag_reaches_the_cascade(cascade, fixed_efforts, rows, tmp_path, capsys):
    question, context = rows[0]["question"], " ".join(row["context"] for row in rows[:6])
    cascade.save_to_preset(tmp_path)
    flags = f"--model={tmp_path}", f"--question={question}", f"--context={context}", "--json"
    scores = []
    for effort in ("low", "high"):
        run(["ask", *flags, f"--effort={effort}"])
        scores.append(json.loads(capsys.readouterr().out)[0]["score"])
        expected = cascade.answer(question, context, effort=effort).score
        assert scores[-1] == pytest.approx(expected, abs=1e-5)
    assert scores[0] != pytest.approx(scores[1], abs=1e-4)
