"""Writes synthetic documents and their questions as JSON Lines, one SQuAD paragraph a line."""

import json

from absl import app, flags

from recipes.synthetic import generator

_OUTPUT = flags.DEFINE_string("output", None, "Path of the JSON Lines file.", required=True)
_DOCUMENT_COUNT = flags.DEFINE_integer("document_count", 30000, "Documents to write.", 1)
_SEED = flags.DEFINE_integer("seed", 0, "Seed of the random number generator.")


def main(argv: list[str]) -> None:
    """Writes --document_count documents to --output."""
    if len(argv) > 1:
        raise app.UsageError(f"Unexpected positional arguments: {argv[1:]}.")
    with open(_OUTPUT.value, "w", encoding="utf-8") as output:
        for paragraph in generator.generate_paragraphs(_DOCUMENT_COUNT.value, _SEED.value):
            output.write(json.dumps(paragraph, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    app.run(main)
