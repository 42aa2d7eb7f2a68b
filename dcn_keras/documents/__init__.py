"""Converts users' files to `Document`s. Importing it imports neither TensorFlow nor a parser."""

from dcn_keras.documents.document import Document
from dcn_keras.documents.loading import (
    iterate_documents,
    list_document_files,
    load_documents,
    summarize_skipped_files,
)
from dcn_keras.documents.reading import DocumentError, parse_document, read_document

__all__ = [
    "Document",
    "DocumentError",
    "iterate_documents",
    "list_document_files",
    "load_documents",
    "parse_document",
    "read_document",
    "summarize_skipped_files",
]
