"""The `dcn` command: flag parsing and calls into the library."""
