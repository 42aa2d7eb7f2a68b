"""Converts nested blocks and tables to lines, with a tab between the cells of a row."""

import re

_WHITE_SPACE = re.compile(r"\s+")
_PADDED_LINE_BREAKS = re.compile(r" ?\n[ \n]*")
# A row with a longer cell, or with a nested table, is page layout. Its cells keep their lines.
_MAX_CELL_CHARACTERS = 1000


class TextLayout:
    """Accumulates text in reading order."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._open_rows: list[list[int]] = []  # Indices in `_parts` of each row and its cells.

    def add_text(self, text: str) -> None:
        """Appends text in which a run of white space is one space."""
        text = _WHITE_SPACE.sub(" ", text)
        self.add_verbatim(text.lstrip() if not self._parts or self._parts[-1][-1] == " " else text)

    def add_verbatim(self, text: str) -> None:
        """Appends text with its tabs and line breaks."""
        if text:
            self._parts.append(text)

    def break_line(self) -> None:
        """Ends the current line, unless it is empty."""
        self._parts.append("\n")

    def start_row(self) -> None:
        """Starts a table row, which may be inside another row's cell."""
        self.break_line()
        self._open_rows.append([len(self._parts)])

    def start_cell(self) -> None:
        """Starts the next cell of the current row."""
        if self._open_rows:
            self._open_rows[-1].append(len(self._parts))
        else:
            self.add_verbatim("\t")

    def end_row(self) -> None:
        """Replaces the current row's parts with one line."""
        starts = self._open_rows.pop()
        ends = [*starts[1:], len(self._parts)]
        prefix, *cells = (
            "".join(self._parts[a:b]).strip() for a, b in zip(starts, ends, strict=True)
        )
        is_layout = any(len(c) > _MAX_CELL_CHARACTERS or ("\t" in c and "\n" in c) for c in cells)
        if is_layout or len(cells) == 1:
            row = "\n".join(cells)
        else:
            row = "\t".join(_WHITE_SPACE.sub(" ", cell) for cell in cells).rstrip()
        self._parts[starts[0] :] = [f"{prefix}\n{row}\n"]

    def get_text(self) -> str:
        """Returns the lines, without empty ones."""
        return _PADDED_LINE_BREAKS.sub("\n", "".join(self._parts)).strip(" \n")
