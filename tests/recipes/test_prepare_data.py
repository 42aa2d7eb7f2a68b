from collections import Counter

import pytest
from support import write_json_lines

from dcn_keras.data import Label, Record, load_records
from dcn_keras.training.distillation import create_empty_outputs
from recipes import prepare_data


def create_row(title, answer="Ada"):
    context = f"{answer} built the first mill of {title}."
    return {
        "title": title,
        "question": "Who built the first mill?",
        "context": context,
        "answer": answer,
    }


@pytest.fixture
def splits(tmp_path):
    squad = [create_row(f"City_{index}") for index in range(20)]
    other = [create_row(f"City {index}") for index in range(20)]
    other += [create_row("synthetic-form", name) for name in ("Ada", "Bram")]
    other += [create_row("Long", "very " * 40 + "long")]
    paths = [
        str(write_json_lines(tmp_path / f"{i}.jsonl", rows))
        for i, rows in enumerate((squad, other))
    ]
    return prepare_data.split_sources(paths[0], paths[1:])


def test_held_out_articles_are_absent_from_every_training_source(splits):
    train, validation, perturbed = (
        {r.article.replace("_", " ") for r in split} for split in splits
    )
    assert len(validation) == 15
    assert not validation & (train | perturbed)
    assert {f"City {index}" for index in range(20)} <= train | validation


def test_ids_are_unique_across_sources_and_splits(splits):
    assert set(Counter(record.id for split in splits for record in split).values()) == {1}


def test_long_answers_are_dropped_and_each_synthetic_context_is_an_article(splits):
    articles = {record.article for record in splits[0]}
    assert "Long" not in articles
    assert sum(article.startswith("synthetic-") for article in articles) == 2


def test_perturbed_questions_are_new_and_unlabelled(splits):
    train, _, perturbed = splits
    assert {record.answers for record in perturbed} == {None}
    assert not {record.question for record in perturbed} & {record.question for record in train}


def test_teacher_labels_round_trip_through_the_written_file(monkeypatch, tmp_path):
    records = [Record(str(index), "Who?", "So Ada Holtz won.", None, "Title") for index in range(3)]
    outputs = create_empty_outputs(3)
    outputs["position"][:, :, 0] = [[3, 11], [3, 11], [7, 5]]  # The last span is reversed.
    outputs["log_odds"] = [1, -1, 1]
    monkeypatch.setattr(prepare_data, "compute_teacher_outputs", lambda *_: outputs)
    labelled = prepare_data.label_records(records, "stub")
    assert [record.answers for record in labelled] == [(Label("Ada Holtz", 3),), ()]
    prepare_data.write_records(tmp_path / "train.jsonl", labelled)
    assert load_records(tmp_path / "train.jsonl", labelled=True) == labelled


def test_each_source_is_sampled_separately_for_each_kind_of_question():
    kinds = [(source, answers) for source in range(3) for answers in ((), (Label("Ada", 0),))]
    records = [Record(f"{s}-{a}{i}", "Who?", "Ada", a) for s, a in kinds for i in range(4)]
    counts = Counter(
        (int(r.id[0]), r.answers) for r in prepare_data.sample_sources(records, [1, 3])
    )
    assert [counts[kind] for kind in kinds] == [1, 1, 3, 3, 4, 4]
