"""Times loading documents, and asking one question and several, on a small and a large input.

apt-get download debian-faq debian-policy debian-reference-en
for package in *.deb; do dpkg -x "$package" manuals; done
python benchmarks/documents_speed.py --documents=manuals
"""

import collections
import contextlib
import itertools
import json
import time
from collections.abc import Sequence

from absl import app, flags
from machine import describe_machine, get_peak_memory_gb

from dcn_keras import Document, QuestionAnswerer
from dcn_keras.data.file_io import get_extension
from dcn_keras.documents import DocumentError, list_document_files, read_document

DOCUMENTS = flags.DEFINE_multi_string("documents", None, "Files or directories.", required=True)
MODEL = flags.DEFINE_string("model", None, "A preset. By default, the bundled one.")
SMALL_CHARACTERS = flags.DEFINE_integer("small_characters", 5000, "The small input's length.")
LARGE_CHARACTERS = flags.DEFINE_integer("large_characters", 80_000, "The large input's length.")
QUESTIONS = [
    "Who founded Debian?",
    "Which command installs a package?",
    "Where are log files stored?",
    "How is Debian pronounced?",
]


def time_loading(paths: Sequence[str]) -> list[Document]:
    """Prints the loading time for each extension, and returns the documents."""
    documents = []
    totals: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for path in list_document_files(paths):
        start_time = time.perf_counter()
        with contextlib.suppress(DocumentError):
            documents.append(document := read_document(path))
            totals[get_extension(path)].update(
                files=1,
                pages=len(document.page_offsets),
                characters=len(document.text),
                milliseconds=round(1000 * (time.perf_counter() - start_time), 3),
            )
    for extension, total in sorted(totals.items()):
        print(json.dumps({"load": extension} | {k: round(v) for k, v in total.items()}))
    return documents


def truncate_documents(documents: Sequence[Document], character_count: int) -> list[Document]:
    """Returns the first `character_count` characters of `documents`."""
    offsets = itertools.accumulate((len(document.text) for document in documents), initial=0)
    return [
        Document(document.text[: character_count - offset], document.source)
        for document, offset in zip(documents, offsets, strict=False)
        if offset < character_count
    ]


def time_questions(qa: QuestionAnswerer, documents: list[Document]) -> None:
    """Prints the time for one question, and for all of `QUESTIONS` in one call."""
    result: dict[str, float] = {"documents": len(documents)}
    result["characters"] = sum(len(document.text) for document in documents)
    for questions in QUESTIONS[:1], QUESTIONS:
        start_time = time.perf_counter()
        qa.answer(questions, documents)
        result[f"seconds_for_{len(questions)}"] = round(time.perf_counter() - start_time, 3)
    print(json.dumps(result), flush=True)


def main(_: list[str]) -> None:
    """Prints one line of JSON for each measurement."""
    documents = time_loading(DOCUMENTS.value)
    qa = QuestionAnswerer.from_preset(MODEL.value)
    qa.answer(QUESTIONS, truncate_documents(documents, SMALL_CHARACTERS.value))  # Traces the graph.
    for character_count in SMALL_CHARACTERS.value, LARGE_CHARACTERS.value:
        time_questions(qa, truncate_documents(documents, character_count))
    print(json.dumps({"peak_memory_gb": get_peak_memory_gb()} | describe_machine()))


if __name__ == "__main__":
    app.run(main)
