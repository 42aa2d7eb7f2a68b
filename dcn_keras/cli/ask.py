"""The `dcn ask` command."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from absl.flags import FlagValues

from dcn_keras.answer import Answer, DocumentAnswer
from dcn_keras.cli.commands import load_model, read_contexts
from dcn_keras.cli.flags import (
    CONTEXT,
    CONTEXT_FILE,
    MODEL,
    declare_flag,
    define_prediction_flags,
    get_prediction_options,
)
from dcn_keras.cli.tensorflow_import import run_eagerly
from dcn_keras.documents import load_documents
from dcn_keras.documents.index_format import open_index
from dcn_keras.documents.retrieval import DEFAULT_PASSAGE_COUNT
from dcn_keras.errors import InputError
from dcn_keras.utils.terminal import replace_control_characters

Results = Sequence[Sequence[Answer]]  # The answers to each question.
_MAX_EAGER_CHARACTERS = 5000  # For less text, tracing the graph takes longer than it saves.

FLAGS = [
    declare_flag("question", list, "The question.", required=True),
    CONTEXT,
    CONTEXT_FILE,
    declare_flag(
        "documents", list, "A text, Markdown, HTML, PDF, Word or .eml file, or a directory of them."
    ),
    declare_flag("index", str, "A directory from `dcn index`."),
    declare_flag("passage_count", int, "The passages to read from --index.", DEFAULT_PASSAGE_COUNT),
    declare_flag("top_k", int, "The number of answers.", 1),
    declare_flag("json", bool, "Print a JSON list, with offsets, scores and sources.", False),
    MODEL,
    define_prediction_flags,
]


def answer_questions(flags: FlagValues) -> None:
    """Answer questions about a text, files and directories, or an index."""
    names = [name for name in _ANSWER_FUNCTIONS if flags[name].value is not None]
    if len(names) != 1:
        raise InputError(f"Pass either {' or '.join(f'--{name}' for name in _ANSWER_FUNCTIONS)}.")
    options = get_prediction_options(flags) | {"top_k": flags.top_k}
    results = _ANSWER_FUNCTIONS[names[0]](flags, options)
    if flags.json:
        _print_json(flags, results)
    for question, answers in zip(flags.question, results, strict=True):
        if not flags.json:
            _print_lines(flags, question, answers)
        if not answers[0].answer:
            print(
                f"No answer found for {question!r} (no_answer_score "
                f"{answers[0].no_answer_score:.2f}). --no_answer_threshold=1 gives the best guess.",
                file=sys.stderr,
            )


def _answer_from_contexts(flags: FlagValues, options: dict[str, Any]) -> Results:
    contexts = read_contexts(flags)
    qa, context = load_model(flags), contexts if len(contexts) > 1 else contexts[0]
    with run_eagerly(len(flags.question) * sum(map(len, contexts)) <= _MAX_EAGER_CHARACTERS):
        return [qa.answer(question, context, **options) for question in flags.question]


def _answer_from_documents(flags: FlagValues, options: dict[str, Any]) -> Results:
    documents = load_documents(flags.documents)
    return load_model(flags).answer(flags.question, documents, **options)


def _answer_from_index(flags: FlagValues, options: dict[str, Any]) -> Results:
    with open_index(Path(flags.index)):  # Reports an invalid index before the model loads.
        qa, options = load_model(flags), options | {"passage_count": flags.passage_count}
    return [qa.search(question, flags.index, **options) for question in flags.question]


# For each flag that names the text to read, the function that answers from it.
_ANSWER_FUNCTIONS: dict[str, Callable[[FlagValues, dict[str, Any]], Results]] = {
    "context": _answer_from_contexts,
    "context_file": _answer_from_contexts,
    "documents": _answer_from_documents,
    "index": _answer_from_index,
}


def _print_json(flags: FlagValues, results: Results) -> None:
    has_one_context = len(flags.context or flags.context_file or ()) == 1
    objects = [
        ({"question": question} if len(results) > 1 else {})
        | (answer.span_fields() if has_one_context else answer.to_dict())
        for question, answers in zip(flags.question, results, strict=True)
        for answer in answers
    ]
    print(json.dumps(objects, ensure_ascii=False))


def _print_lines(flags: FlagValues, question: str, answers: Sequence[Answer]) -> None:
    """Prints each answer to stdout, and then its source to stderr."""
    prefix = f"{replace_control_characters(question)}\t" if len(flags.question) > 1 else ""
    for answer in answers:
        score = f"{answer.score:.3f}  " if flags.top_k > 1 and answer.answer else ""
        print(f"{prefix}{score}{replace_control_characters(answer.answer)}", flush=True)
        if isinstance(answer, DocumentAnswer) and answer.answer:
            print(f"  in {replace_control_characters(answer.format_location())}", file=sys.stderr)
