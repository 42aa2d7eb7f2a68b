from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from support import CASES, parse_html

from dcn_keras import InputError, QuestionAnswerer
from dcn_keras.cli.main import run
from dcn_keras.explaining import figure
from dcn_keras.explaining.explanation import explain_answer
from dcn_keras.inference.requests import answer_request

QUESTION = "Who founded the observatory?"
FACT = "The observatory was founded by Maria Lindqvist in 1893."
MARKUP = "It cost $5 <script>alert(1)</script> & $\\frac{6 \x0b 東京."


def read_svg_texts(path):
    return [node.text for node in ElementTree.parse(path).iter() if node.tag.endswith("text")]


@pytest.mark.usefixtures("fixed_efforts")
@pytest.mark.parametrize(
    ("name", "effort"), [("tiny", "low"), ("joint", "low"), ("cascade", "low"), ("cascade", "high")]
)
def test_last_iteration_gives_the_answer(request, name, effort, rows):
    predictor = request.getfixturevalue(name).predictor
    long_context = " Ünï 東京. ".join(row["context"] for row in rows[:60:3])
    pairs = [(case["question"], case["context"]) for case in [rows[0], *CASES[:2]]]
    for question, context in [*pairs, (QUESTION, long_context), ("Which?", "Blue")]:
        explanation = explain_answer(predictor, question, context, effort=effort)
        [trace], answer = explanation.traces, explanation.answer
        assert answer == answer_request(predictor, question, context, None, effort=effort)
        # `iterations` is the maximum over the windows.
        assert len(trace.guesses) == answer.iterations or context == long_context
        text, first, last = trace.guesses[-1]
        assert text == answer.answer
        assert "".join(trace.words[first : last + 1]) == "".join(text.split())
        assert "".join(context[: answer.start].split()).endswith("".join(trace.words[2:first]))
        assert trace.over_document.shape == (len(trace.question_words), len(trace.words))
        for weights in (trace.starts, trace.ends, trace.over_document, trace.over_question):
            np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-5)


def test_distributions_give_the_answers_score(tiny, rows):
    explanation = tiny.explain(rows[1]["question"], rows[1]["context"])
    [trace], answer = explanation.traces, explanation.answer
    spans = np.triu(np.outer(trace.starts[-1, 1:], trace.ends[-1, 1:]))
    probability = spans.max() / spans.sum()
    assert probability * (1 - answer.no_answer_score) == pytest.approx(answer.score, abs=1e-4)
    assert trace.is_read.all()
    assert trace.stage_count is None


@pytest.mark.usefixtures("fixed_efforts")
@pytest.mark.parametrize("effort", ["low", "high"])
def test_cascade_figure_shows_the_selected_tokens_and_the_exit(cascade, tmp_path, effort):
    context = " ".join("abcdefghijklmnopqrstuvwxyz0123456789" * 2)  # One token for each word.
    [trace] = explain_answer(
        cascade.predictor, "Who?", context, tmp_path / "a.svg", effort=effort
    ).traces
    assert trace.token_counts == trace.is_read[:, 1:].sum(axis=1).tolist()
    assert trace.token_counts[0] == 72
    np.testing.assert_array_equal(trace.is_read, trace.starts > 0)

    texts, last_stage = read_svg_texts(tmp_path / "a.svg"), len(trace.guesses) - 1
    assert (last_stage < 4) == ("dropped" in texts) == (effort == "low")
    outcome = f"Early exit after stage {last_stage} of 4." if effort == "low" else "No early exit."
    assert any(text.endswith(outcome) for text in texts)
    assert texts.count("skipped") == 4 - last_stage
    assert f"Selector (72 tokens): {trace.guesses[0].text}" in texts
    assert f"Stage 1 ({trace.token_counts[1]} tokens): {trace.guesses[1].text}" in texts


def test_abstention_shows_the_best_span_and_its_window(tiny, rows, tmp_path, monkeypatch):
    question, context = rows[0]["question"], "in " * 300 + rows[0]["context"]
    expected = tiny.explain(question, context)
    monkeypatch.setattr(tiny.model, "no_answer_threshold", 0.0)
    explanation = tiny.explain(question, context, tmp_path / "a.svg")
    assert explanation.answer.answer == ""
    assert explanation.traces[0].guesses == expected.traces[0].guesses
    [title] = [
        text for text in read_svg_texts(tmp_path / "a.svg") if text.startswith("→ No answer")
    ]
    assert title.endswith(f"best span: {expected.answer.answer})")
    assert (
        explain_answer(tiny.predictor, question, context, no_answer_threshold=1).answer
        == expected.answer
    )


def test_long_window_is_collapsed_around_the_answer(bundled, tmp_path):
    explanation = bundled.explain(QUESTION, "It rained all week. " * 40 + FACT, tmp_path / "a.svg")
    assert len(figure.find_column_starts(explanation.traces[0])) < 1.5 * figure.MAX_WORDS
    texts = read_svg_texts(tmp_path / "a.svg")
    assert {"Maria", "Lindqvist"} <= set(texts)
    assert any(text.endswith(": Maria Lindqvist") for text in texts)
    assert any(text.endswith(" words]") for text in texts)


def test_markup_is_drawn_as_plain_text(tiny, tmp_path):
    explanation = tiny.explain(MARKUP, MARKUP, tmp_path / "a.svg")
    assert " ".join(MARKUP.split()) in read_svg_texts(tmp_path / "a.svg")
    explanation.save(tmp_path / "a.html")
    assert "script" not in parse_html((tmp_path / "a.html").read_text())[0]
    with pytest.raises(InputError, match=r"must end in \.png"):
        explanation.save(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("options", "titles"), [({"head": "linear"}, []), ({"attention": "single"}, ["Attention"])]
)
def test_heatmap_depends_on_the_models_attention(rows, tmp_path, options, titles):
    QuestionAnswerer.from_config("tiny", rows, **options).explain(
        QUESTION, FACT, tmp_path / "a.svg"
    )
    texts = read_svg_texts(tmp_path / "a.svg")
    assert [text.split(":")[0] for text in texts if "attention over" in text] == titles


def test_command_draws_each_ensemble_member(tiny_preset, rows, tmp_path, capsys):
    inputs = f"--question={rows[0]['question']}", f"--context={rows[0]['context']}"
    for count in (1, 2):
        models = [f"--model={tiny_preset}"] * count
        run(["explain", *inputs, *models, f"--output={tmp_path}/{count}.png"])
    assert capsys.readouterr().out == f"{rows[0]['answers']['text'][0]}\n" * 2
    assert Image.open(tmp_path / "2.png").height > 1.5 * Image.open(tmp_path / "1.png").height
