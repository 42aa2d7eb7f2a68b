"""Writes rows as CSV, TSV, xlsx, JSON Lines or Parquet."""

from dcn_keras.data.tables.text_writer import open_text_output
from dcn_keras.data.tables.writer import TABLE_EXTENSIONS, validate_table_path, write_table

__all__ = ["TABLE_EXTENSIONS", "open_text_output", "validate_table_path", "write_table"]
