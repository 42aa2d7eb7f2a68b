import json

import pytest
from support import write_json_lines

from dcn_keras import QuestionAnswerer
from dcn_keras.cli.main import run
from dcn_keras.training.sources import load_splits


@pytest.fixture
def paths(rows, tmp_path):
    """Two files of 20 questions, with the same ids and the same ten titles."""

    def write_file(name, part):
        labelled = [row | {"id": str(i), "title": f"t{i // 2}"} for i, row in enumerate(part)]
        numbered = [row | {"context": f"{row['context']} {name} {row['id']}"} for row in labelled]
        return write_json_lines(tmp_path / f"{name}.jsonl", numbered)

    return [write_file("first", rows[:20]), write_file("second", rows[20:40])]


def test_batches_include_every_file_despite_colliding_ids(paths):
    assert len(QuestionAnswerer.from_config("tiny", paths).batches(paths).data.records) == 40


def test_validation_split_holds_the_same_articles_out_of_every_file(paths):
    train, validation = load_splits(paths, None, 0.2)
    assert (len(train), len(validation)) == (32, 8)
    assert not {r.article for r in train} & {r.article for r in validation}


def test_validation_split_of_one_article_holds_out_whole_contexts(rows):
    train, validation = load_splits([row | {"title": "one"} for row in rows], None, 0.2)
    assert 20 <= len(validation) == 100 - len(train) <= 30
    assert not {r.context for r in train} & {r.context for r in validation}


def test_train_command_reads_several_files_with_named_columns(paths, tmp_path, capsys):
    for path in paths:
        path.write_text(path.read_text().replace('"question"', '"ask"'))
    flags = (
        "--config=tiny",
        "--head=linear",
        "--epochs=1",
        "--batch_size=4",
        "--question_column=ask",
    )
    run(
        ["train", *flags, *(f"--train_data={p}" for p in paths), f"--output_dir={tmp_path / 'run'}"]
    )
    assert json.loads(capsys.readouterr().out)["step"] == 10
