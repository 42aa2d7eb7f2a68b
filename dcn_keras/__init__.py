"""Extractive question answering for Keras and TF Serving: the Dynamic Coattention Network."""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from dcn_keras.answer import Answer, DocumentAnswer
from dcn_keras.config import Config
from dcn_keras.documents import Document, load_documents
from dcn_keras.documents.indexing import update_index
from dcn_keras.errors import InputError

if TYPE_CHECKING:
    from dcn_keras.models import DynamicCoattentionNetwork
    from dcn_keras.question_answerer import QuestionAnswerer

__version__ = "0.6.1"
__all__ = [
    "Answer",
    "Config",
    "Document",
    "DocumentAnswer",
    "DynamicCoattentionNetwork",
    "InputError",
    "QuestionAnswerer",
    "load_documents",
    "update_index",
]

# These import TensorFlow, which `dcn --help` must not load.
_LAZY_MODULES = {
    "DynamicCoattentionNetwork": "models",
    "QuestionAnswerer": "question_answerer",
}

# Otherwise TensorFlow reserves all GPU memory. It reads this when it initializes the devices.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")

if "keras" in sys.modules:  # Registers the classes that keras.saving.load_model needs.
    importlib.import_module("dcn_keras.models")


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return getattr(importlib.import_module(f"dcn_keras.{_LAZY_MODULES[name]}"), name)
    if name in ("data", "evaluation", "layers", "models", "text"):
        return importlib.import_module(f"dcn_keras.{name}")
    raise AttributeError(f"module 'dcn_keras' has no attribute {name!r}")
