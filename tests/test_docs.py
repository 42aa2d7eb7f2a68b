"""The code, links and signatures in the docs."""

import inspect
import re

from support import ROOT

from dcn_keras import QuestionAnswerer, load_documents, update_index
from dcn_keras.data import load_records


def test_python_page_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "vectors.txt").write_text("We 1 2\nstaff 3 4\n")
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S))
    names = {}
    exec(code.replace('"glove"', '"vectors.txt"'), names)
    assert capsys.readouterr().out.startswith("Oslo 21 25 ")
    assert (tmp_path / "models/dcn/1/saved_model.pb").exists()
    assert names["model"].optimizer.iterations.numpy() == 2


def test_relative_links_resolve():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "export/README.md"]
    links = [(p, link) for p in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", p.read_text())]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_api_reference_has_the_current_signatures():
    page = (ROOT / "docs/api.md").read_text()
    names = [name for name in vars(QuestionAnswerer) if not name.startswith("_")]
    functions = [getattr(QuestionAnswerer, name) for name in names]
    functions = [*filter(callable, functions), load_documents, update_index, load_records]
    assert len(functions) > 10
    for function in functions:
        parameters = [
            str(parameter.replace(annotation=parameter.empty)).replace("'", '"')
            for name, parameter in inspect.signature(function).parameters.items()
            if name != "self"
        ]
        assert f"`{function.__name__}({', '.join(parameters)})`" in page
