"""Readers that convert files, TFDS splits and Python objects to `Record`s."""

from dcn_keras.data.records import Label, Record
from dcn_keras.data.sources import iterate_rows, load_records, stream_records

__all__ = ["Label", "Record", "iterate_rows", "load_records", "stream_records"]
