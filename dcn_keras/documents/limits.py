"""Limits on one file, and the exception for a file that a parser rejects."""

MAX_FILE_BYTES = 100_000_000  # Also applies after decompression.
MAX_CHARACTERS = 20_000_000


class UnreadableContentError(Exception):
    """The content has no usable text. The message is the reason, as a phrase."""


def validate_size(byte_count: int, is_decompressed: bool = False) -> None:
    """Raises an `UnreadableContentError` if `byte_count` exceeds `MAX_FILE_BYTES`."""
    if byte_count > MAX_FILE_BYTES:
        suffix = " after decompression" if is_decompressed else ""
        raise UnreadableContentError(f"over the limit of {MAX_FILE_BYTES:,} bytes{suffix}")


def validate_length(character_count: int) -> None:
    """Raises an `UnreadableContentError` if `character_count` exceeds `MAX_CHARACTERS`."""
    if character_count > MAX_CHARACTERS:
        raise UnreadableContentError(f"over the limit of {MAX_CHARACTERS:,} characters")
