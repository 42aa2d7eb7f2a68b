"""One module for each file format. Its `extract_text` returns a text, or one for each page."""
