"""Parses a text file with a row for each instant. This module loads pandas.

Such files run to millions of rows, so they are parsed as numbers, and not cell by cell as sheets are.
"""

import re
import warnings
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from scatcli.errors import InputError
from scatcli.sources.failures import reading

_LINES_SEEN = 200
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


class _Dialect(NamedTuple):
    separator: str
    decimal: str
    names: list[str] | None  # None without a header
    first_row: int  # how many lines come before the values


def read_instants(path: Path, most_rows: int | None = None) -> pd.DataFrame:
    """Columns of numbers or of text, indexed by line. Without a header they are named 1, 2, 3..."""
    with reading(path):
        dialect = _dialect(path)
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                path,
                sep=dialect.separator,
                decimal=dialect.decimal,
                header=None,
                skiprows=dialect.first_row,
                nrows=most_rows,
                encoding="utf-8-sig",
                encoding_errors="replace",
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,  # an activity may be called None
                na_values=["", "NaN", "nan", "NA", "N/A", "n/a"],
            )
    if dialect.names is None and len(frame.dropna(how="all")) == 1:  # a series on one line
        frame = frame.dropna(how="all").T.set_axis([0], axis=1)
    names = dialect.names or [""] * frame.shape[1]
    if frame.iloc[:, len(names) :].notna().any(axis=None):
        raise InputError(f"{path} has rows with more cells than its header: mend the header")
    frame = frame.reindex(columns=range(len(names)))
    unnamed = "{}" if dialect.names is None else "column {}"
    frame.columns = pd.Index([name or unnamed.format(place) for place, name in enumerate(names, 1)])
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{path} has two columns named '{twice}': rename one")
    frame.index += dialect.first_row + 1
    frame.attrs["has_header"] = dialect.names is not None
    # In a file of one column, a blank line between values is a missing value.
    return frame.dropna(how="all") if len(names) > 1 else frame.loc[: frame.last_valid_index()]


def _dialect(path: Path) -> _Dialect:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.rstrip("\r\n") for line in islice(iter(lambda: file.readline(2**20), ""), _LINES_SEEN)]
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if not filled:
        raise InputError(f"{path} is empty: replace or remove it")
    if any("\0" in line for line in lines):
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'")
    # Remarks come first, so the last lines show the separator. A row may also end in a semicolon.
    late = [lines[number] for number in filled[len(filled) // 2 :]]
    separator = next((mark for mark in "\t;,|" if any(mark in line.rstrip("; \t") for line in late)), r"\s+")

    def cells(line: str) -> list[str]:
        parts = line.split() if separator == r"\s+" else line.split(separator)
        return [part.strip().strip('"') for part in parts]

    def numbers(line: str) -> int:
        return 0 if line.startswith(("#", "%")) else sum(bool(_NUMBER.fullmatch(c)) for c in cells(line))

    usual, width = sorted(map(numbers, late))[len(late) // 2], max(len(cells(line)) for line in late)
    if not usual:
        raise InputError(f"{path} has no rows of numbers: a recording needs one for each instant")
    first = next(n for n in filled if 2 * numbers(lines[n]) > usual and len(cells(lines[n])) >= width - 1)
    # pandas names the columns of a bare array 0, 1, 2...
    if width > 1 and [cell for cell in cells(lines[first]) if cell] in (
        [str(number) for number in range(count)] for count in (width, width - 1) if count > 1
    ):
        first += 1
    above = (cells(lines[number].lstrip("#% ")) for number in filled if number < first)
    # Of several lines above the values, the first names the columns and the next gives their units.
    names = next((found for found in above if width - 1 <= len(found) <= width), None)
    has_commas = separator != "," and any(re.search(r"\d,\d", line) for line in late)
    return _Dialect(separator, "," if has_commas else ".", names, first)
