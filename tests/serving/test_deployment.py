"""The files in `export/`, against TF Serving's own message definitions."""

import re

import pytest
from google.protobuf import text_format
from support import ROOT


def test_model_config_matches_dockerfile():
    definitions = pytest.importorskip("tensorflow_serving.config.model_server_config_pb2")
    text = (ROOT / "export/models.config").read_text()
    [model] = text_format.Parse(text, definitions.ModelServerConfig()).model_config_list.config
    assert model.name == "dcn"
    assert f"COPY models/dcn {model.base_path}\n" in (ROOT / "export/Dockerfile").read_text()


def test_dockerfile_copies_each_config_it_references():
    dockerfile = (ROOT / "export/Dockerfile").read_text()
    names = re.findall(r"=/config/([\w.]+)", dockerfile)
    assert names == ["models.config", "batching.config"]
    assert all(
        f"export/{name}" in dockerfile and (ROOT / "export" / name).exists() for name in names
    )
