import json

from support import assert_same_weights, write_json_lines

from dcn_keras import QuestionAnswerer
from dcn_keras.cli.main import run
from dcn_keras.training import run as training_run
from dcn_keras.training.digests import digest_frozen_weights


def test_run_trains_on_the_used_vectors_and_saves_all(tmp_path, rng, monkeypatch):
    words = ["quokka", "Who", "unused", "Ada", "won", "Lima", "zyzzyva"]
    lines = [
        f"{word} {x:.3f} {y:.3f}\n"
        for word, (x, y) in zip(words, rng.normal(size=(7, 2)), strict=True)
    ]
    (tmp_path / "vectors.txt").write_text("".join(lines))
    row = {"question": "Who won?", "context": "Ada won.", "answer": "Ada"}
    train_data = write_json_lines(tmp_path / "train.jsonl", [row])
    validation_data = write_json_lines(tmp_path / "validation.jsonl", [row | {"question": "Lima?"}])
    trained_words, create_predictor = [], training_run.create_predictor

    def record_words(config, vectors):
        trained_words.extend(vectors.words)
        return create_predictor(config, vectors)

    monkeypatch.setattr(training_run, "create_predictor", record_words)
    settings = {"embeddings": tmp_path / "vectors.txt", "head": "linear", "epochs": 1}
    flags = {
        "train_data": train_data,
        "validation_data": validation_data,
        "output_dir": tmp_path / "run",
    }
    run(["train", "--config=tiny", *(f"--{k}={v}" for k, v in (settings | flags).items())])
    assert trained_words == ["quokka", "Who", "Ada", "won", "Lima"]

    saved = QuestionAnswerer.from_preset(tmp_path / "run")
    reference = QuestionAnswerer.from_config("tiny", **settings)
    # Earlier releases stored the digest of a model with all vectors.
    config = json.loads((tmp_path / "run/config.json").read_text())
    assert config["source_weights"] == digest_frozen_weights(reference.predictor)
    reference.fit([row], verbose=0)
    assert saved.tokenizer.vocabulary == words
    assert_same_weights(saved.model, reference.model, 1e-5)
