"""Tables of text, for the terminal, Markdown and HTML."""

import html
import re
import textwrap
from typing import Any, NamedTuple

from scatcli.experiment.results.charts import Record
from scatcli.experiment.results.names import ABSENT, heading, shown

_GAP = "  "  # between the columns of a plain table
_LEAST_WRAPPED_WIDTH = 30
_MARKUP = re.compile(r"[\\|*`\[\]$~]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is plain


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, records: list[dict[str, str]]) -> "TextTable":
        header = list(dict.fromkeys(name for record in records for name in record))
        return cls(header, [[record.get(name, "") for name in header] for record in records])

    def without_blanks(self) -> "TextTable":
        """Columns that say nothing are dropped, and any other empty cell gets a dash."""
        rows = [[cell or ABSENT for cell in row] for row in self.rows]
        kept = [place for place in range(len(self.header)) if any(row[place] != ABSENT for row in rows)]
        return TextTable([self.header[place] for place in kept], [[row[p] for p in kept] for row in rows])

    def with_column(self, name: str, cells: list[str], before: str) -> "TextTable":
        place = self.header.index(before)
        rows = [[*row[:place], cell, *row[place:]] for row, cell in zip(self.rows, cells, strict=True)]
        return TextTable([*self.header[:place], name, *self.header[place:]], rows)

    @property
    def has_dashes(self) -> bool:
        return any(ABSENT in row for row in self.rows)

    def plain(self, width: int | None = None) -> str:
        """With a `width`, the last column wraps to stay within it."""
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        texts = [_GAP.join(map(str.ljust, line, widths)).rstrip() for line in lines]
        indent = " " * sum(column + len(_GAP) for column in widths[:-1])
        if width and len(indent) + _LEAST_WRAPPED_WIDTH <= width:
            texts = [textwrap.fill(text, width, subsequent_indent=indent) for text in texts]
        return "\n".join(texts)

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "".join(f"| {' | '.join(map(_escaped, line))} |\n" for line in lines)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", html.escape(" ".join(text.split()), quote=False))


def measured_table(records: list[Record]) -> TextTable:
    """Records of numbers and text, with four digits to each number."""
    table = TextTable.of([{name: _rounded(value) for name, value in record.items()} for record in records])
    return TextTable([heading(name) for name in table.header], table.rows).without_blanks()


def _rounded(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return "" if value is None else shown(value)


def shortened(text: str, limit: int = 40) -> str:
    """Cut in the middle, since paths and numbered names differ at their ends."""
    text = " ".join(text.split())
    return text if len(text) <= limit else f"{text[: limit // 2 - 1]}…{text[-(limit // 2) :]}"
