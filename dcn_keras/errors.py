"""The exceptions for mistakes that a user can correct."""


class InputError(ValueError):
    """Bad data, settings or files. The message names the cause in one line."""


class UnsupportedCheckpointError(InputError):
    """A Hugging Face checkpoint that only Transformers can run."""


def summarize_error(error: BaseException) -> str:
    """Returns the start of another library's error message, on one line."""
    return " ".join(str(error).split())[:300]
