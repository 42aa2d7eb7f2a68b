"""The setup and the errors of downloads from the Hugging Face Hub."""

import contextlib
from collections.abc import Iterator

from dcn_keras.errors import InputError, summarize_error

_MAX_TIMEOUT_SECONDS = 3600


@contextlib.contextmanager
def guard_download(description: str) -> Iterator[None]:
    """Bounds the timeout of `huggingface_hub`, and converts its errors to an InputError."""
    from huggingface_hub import constants

    # The client's socket calls overflow on the huge values that are meant as no timeout.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    try:
        yield
    except Exception as error:  # The exceptions of its HTTP library differ between versions.
        raise InputError(f"Cannot download {description}: {summarize_error(error)}") from error
