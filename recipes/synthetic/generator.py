"""Mixes the genres into a reproducible stream of SQuAD paragraphs."""

from collections.abc import Iterator

from recipes.synthetic import genres, tables, technical
from recipes.synthetic.document import Document
from recipes.synthetic.values import ValueGenerator

DOCUMENTS_PER_TITLE = 50
_WRITER_WEIGHTS = {
    genres.write_record: 73,
    genres.write_open_record: 9,
    tables.write_table: 10,
    technical.write_configuration: 5,
    technical.write_log: 3,
}


def generate_paragraphs(document_count: int, seed: int) -> Iterator[dict]:
    """Yields `document_count` paragraphs, which depend only on `seed` and Faker's version."""
    values = ValueGenerator(seed)
    for index in range(document_count):
        (write_text,) = values.rng.choices(list(_WRITER_WEIGHTS), list(_WRITER_WEIGHTS.values()))
        title = f"synthetic-{index // DOCUMENTS_PER_TITLE}"
        while True:
            values.reset_style()
            document = Document(values)
            paragraph = document.build_paragraph(
                write_text(document), title, f"synthetic-{seed}-{index}"
            )
            if paragraph["qas"]:
                break
        yield paragraph
