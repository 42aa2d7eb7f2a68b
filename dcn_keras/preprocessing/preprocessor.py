"""Converts raw text to model inputs. Training and inference use the same tokens and windows."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from dcn_keras.data.records import Record
from dcn_keras.errors import InputError
from dcn_keras.limits import MAX_QUESTION_TOKENS, MAX_TEXT_BYTES, WindowLimits
from dcn_keras.preprocessing.augmentation import shorten_question
from dcn_keras.preprocessing.tokenized import TokenizedRecords, TokenizedText, WindowTable
from dcn_keras.text.offsets import TextBuffer, encode_texts
from dcn_keras.text.tokenizers import Tokenizer, Tokens
from dcn_keras.text.windows import Windows, split_windows

STATUS_OK = "ok"
_CHARACTERS_PER_CALL = 500_000
_THREAD_COUNT = 4


class WindowedRows(NamedTuple):
    """Tokenized pairs of a question and a context.

    Attributes:
        questions: The tokens of each row's question.
        contexts: The tokens of each distinct context.
        windows: The windows of all accepted rows, with offsets into `contexts`.
        status: `STATUS_OK` for each row, or the reason why it is refused.
    """

    questions: Tokens
    contexts: Tokens
    windows: Windows
    status: tf.Tensor

    def get_document_inputs(self, windows: Windows) -> dict[str, tf.Tensor]:
        """Returns the padded model inputs for the tokens of `windows`."""
        return self.contexts.slice_inputs("document", windows.offset, windows.length)

    def get_question_inputs(self, windows: Windows) -> dict[str, tf.Tensor]:
        """Returns the padded model inputs for the question of each of `windows`."""
        offsets = tf.gather(self.questions.splits, windows.row)
        return self.questions.slice_inputs("question", offsets, self.get_question_lengths(windows))

    def get_question_lengths(self, windows: Windows) -> tf.Tensor:
        """Returns the token count of the question of each of `windows`."""
        return tf.gather(self.questions.lengths, windows.row)

    def get_model_inputs(self, windows: Windows) -> dict[str, tf.Tensor]:
        """Returns one batch of model inputs."""
        return self.get_document_inputs(windows) | self.get_question_inputs(windows)


class Preprocessor:
    """Validates and tokenizes text, and splits contexts into windows.

    Args:
        tokenizer: The tokenizer of the model.
        limits: The model's window and answer lengths.
    """

    def __init__(self, tokenizer: Tokenizer, limits: WindowLimits) -> None:
        self.tokenizer = tokenizer
        self.limits = limits

    def __call__(
        self, question: tf.Tensor, context: tf.Tensor, max_answer_tokens: tf.Tensor | int = 0
    ) -> WindowedRows:
        """Preprocesses two string vectors of equal length, in graph ops.

        A `max_answer_tokens` above the model's increases the overlap of the windows.
        """
        questions, question_status = self._tokenize(question, "question")
        unique_contexts, context_index = tf.unique(context)
        contexts, context_status = self._tokenize(unique_contexts, "context")
        status = merge_statuses(question_status, tf.gather(context_status, context_index))

        lengths = tf.where(status == STATUS_OK, tf.gather(contexts.lengths, context_index), 0)
        margin = tf.maximum(max_answer_tokens, self.limits.max_answer_tokens)
        windows = split_windows(lengths, self.limits.window, margin)
        context_offsets = tf.gather(contexts.splits, tf.gather(context_index, windows.row))
        windows = windows._replace(offset=windows.offset + context_offsets)
        return WindowedRows(questions, contexts, windows, status)

    def tokenize_records(
        self, records: Sequence[Record], with_short_questions: bool = False
    ) -> TokenizedRecords:
        """Tokenizes aligned records for training, and optionally their shortened questions.

        Raises:
            InputError: If inference would refuse a record's question or context.
        """
        first_records = {record.context: record for record in reversed(records)}
        contexts = self._tokenize_field(list(first_records.values()), "context")
        questions = short_questions = list(self._tokenize_field(records, "question"))
        if with_short_questions:
            shortened = [r._replace(question=shorten_question(r.question)) for r in records]
            short_questions = list(self._tokenize_field(shortened, "question"))
        return TokenizedRecords(
            records, questions, short_questions, dict(zip(first_records, contexts, strict=True))
        )

    def split_contexts(self, data: TokenizedRecords) -> WindowTable:
        """Returns the windows that inference would read, for each context of `data`."""
        lengths = tf.constant([len(context.ids) for context in data.contexts])
        windows = split_windows(lengths, self.limits.window, self.limits.max_answer_tokens)
        return WindowTable(*(field.numpy() for field in windows[:4]))

    def _tokenize(self, texts: tf.Tensor, field: str) -> tuple[Tokens, tf.Tensor]:
        """Returns the tokens of `texts`, and each text's status."""
        is_too_large = tf.strings.length(texts) > MAX_TEXT_BYTES
        texts = tf.where(is_too_large, "", texts)
        is_invalid = texts != tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
        tokens = self.tokenizer(tf.where(is_invalid, "", texts))

        status = tf.where(tokens.lengths > 0, STATUS_OK, f"{field} is empty")
        if field == "question":
            reason = f"{field} is longer than the limit of {MAX_QUESTION_TOKENS} tokens"
            status = tf.where(tokens.lengths > MAX_QUESTION_TOKENS, reason, status)
        status = tf.where(is_invalid, f"{field} is not valid UTF-8", status)
        reason = f"{field} is longer than the limit of {MAX_TEXT_BYTES:,} bytes"
        return tokens, tf.where(is_too_large, reason, status)

    def _tokenize_field(self, records: Sequence[Record], field: str) -> Iterator[TokenizedText]:
        """Yields the tokenized question or context of each record."""
        texts = [getattr(record, field) for record in records]
        call_index = np.cumsum([len(text) for text in texts]) // _CHARACTERS_PER_CALL
        chunks = np.split(np.arange(len(texts)), np.flatnonzero(np.diff(call_index)) + 1)

        def tokenize_chunk(rows: np.ndarray) -> list[TokenizedText]:
            batch = encode_texts(texts[row] for row in rows)
            tokens, statuses = self._tokenize(batch, field)
            for row, status in zip(rows, statuses.numpy(), strict=True):
                raise_for_status(status.decode(), records[row].id)
            byte_offsets = tf.stack([tokens.starts, tokens.ends])
            offsets = TextBuffer(batch).count_code_points(tokens.text_index, byte_offsets)
            arrays = [tokens.ids.numpy(), *offsets.numpy()]
            arrays += [] if tokens.characters is None else [tokens.characters.numpy()]
            bounds = itertools.pairwise(tokens.splits.numpy().tolist())
            return [TokenizedText(*(array[i:j] for array in arrays)) for i, j in bounds]

        def tokenize_on_cpu(rows: np.ndarray) -> list[TokenizedText]:
            with tf.device("CPU"):
                return tokenize_chunk(rows)

        with ThreadPoolExecutor(_THREAD_COUNT) as pool:
            yield from itertools.chain.from_iterable(pool.map(tokenize_on_cpu, chunks))


def merge_statuses(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    """Returns each row's first status that is a refusal, or else `STATUS_OK`."""
    return tf.where(first == STATUS_OK, second, first)


def raise_for_status(status: str, question_id: str) -> None:
    """Raises an InputError that names `question_id` if `status` is a refusal."""
    if status != STATUS_OK:
        raise InputError(f"Question {question_id}: {status}." if question_id else f"The {status}.")
