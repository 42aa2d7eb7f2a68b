"""Writes a small random checkpoint of each family, and Transformers' outputs for the tests.

Needs the `teacher` extra: PYTHONPATH=tests python tests/checkpoints/generate.py
"""

import json
import string
from pathlib import Path

import tokenizers
import torch
import transformers
from support import CASES, generate_rows

DIRECTORY = Path(__file__).parent
REAL_CHECKPOINT = "distilbert/distilbert-base-cased-distilled-squad"
PAIRS = [(row["question"], row["context"]) for row in [*CASES, *generate_rows(1, seed=5)]]
CORPUS = [text for pair in PAIRS for text in pair] + ["aaaaaaa ....  \n\n it's we'll", *"ΣİßΩσ"]
CORPUS += [row[field] for row in generate_rows(40) for field in ("question", "context")]
SIZES = {"num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 194}


def write_tokenizer(family, directory):
    """Each family has another of the three file layouts. Returns the vocabulary size."""
    if family == "roberta":
        tokenizer = tokenizers.ByteLevelBPETokenizer()
        options = {"special_tokens": ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]}
    else:
        tokenizer = tokenizers.BertWordPieceTokenizer(lowercase=family == "bert")
        options = {"initial_alphabet": list(string.punctuation)}
    tokenizer.train_from_iterator(CORPUS, 440, 1, show_progress=False, **options)
    if family == "distilbert":
        tokenizer.save(str(directory / "tokenizer.json"), pretty=False)
        (directory / "tokenizer_config.json").write_text('{"do_lower_case": false}\n')
    else:
        tokenizer.save_model(str(directory))
    return tokenizer.get_vocab_size()


def write_checkpoint(family):
    directory = DIRECTORY / family
    directory.mkdir(exist_ok=True)
    sizes = {
        "bert": {"hidden_size": 8, "intermediate_size": 12},
        "distilbert": {"dim": 8, "hidden_dim": 12},
        # This epsilon is large enough to change the logits.
        "roberta": {"hidden_size": 8, "intermediate_size": 12, "layer_norm_eps": 0.01},
    }[family]
    config = transformers.AutoConfig.for_model(
        family, vocab_size=write_tokenizer(family, directory), **SIZES, **sizes
    )
    model = transformers.AutoModelForQuestionAnswering.from_config(config)
    torch.manual_seed(0)
    for name, weight in model.named_parameters():
        torch.nn.init.normal_(weight, float("norm.weight" in name.lower()), 0.4)
    model.save_pretrained(directory)
    return directory


def compute_outputs(source):
    """Returns each pair's ids, and the logits of its first token and of its context's tokens."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(source)
    for question, context in PAIRS:
        inputs = tokenizer(question, context, return_tensors="pt")
        outputs = model(**inputs)
        indices = [[i for i, s in enumerate(inputs.sequence_ids()) if s == side] for side in (0, 1)]
        logits = torch.cat([outputs.start_logits, outputs.end_logits])[:, [0, *indices[1]]]
        yield {
            "question": question,
            "context": context,
            "question_ids": inputs.input_ids[0, indices[0]].tolist(),
            "document_ids": inputs.input_ids[0, indices[1]].tolist(),
            "logits": logits.double().round(decimals=5).tolist(),
        }


if __name__ == "__main__":
    sources = {family: write_checkpoint(family) for family in ("bert", "distilbert", "roberta")}
    for name, source in (sources | {"real": REAL_CHECKPOINT}).items():
        lines = (json.dumps(outputs) + "\n" for outputs in compute_outputs(source))
        (DIRECTORY / f"{name}.jsonl").write_text("".join(lines))
