"""How a text file of numbers is laid out: its separator, its decimal mark and its header."""

import csv
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from scatcli.errors import InputError

SPACES = r"\s+"
REMARK_MARKS = ("#", "%")

_LINES_SEEN = 200
_LONGEST_LINE = 2**20
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_WITH_COMMA = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)
_WITH_POINT = re.compile(r"[-+]?\d*\.\d+(e[-+]?\d+)?", re.IGNORECASE)
_COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Dialect(NamedTuple):
    separator: str
    decimal: str
    names: list[str] | None  # None without a header
    first_row: int  # how many lines come before the values


def is_number(cell: str) -> bool:
    """With either decimal mark. NaN and infinity count, since they stand where numbers do."""
    return bool(_NUMBER.fullmatch(cell))


def separator_of(lines: list[str]) -> str:
    """The mark between the cells of these rows of values."""
    # Quoted text may hold any mark, and a row may end in a semicolon.
    rows = [re.sub(r'"[^"]*"', "text", line).rstrip("; \t") for line in lines]
    separator = next((mark for mark in "\t;,|" if any(mark in row for row in rows)), SPACES)
    if separator == ",":
        for other in ("|", SPACES):
            if all(_has_only_decimal_commas(cells_of(row, other)) for row in rows):
                return other
    return separator


def cells_of(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:  # a cell too long to be a value
        return [line]


def decimal_mark(cells: list[str], separator: str) -> str:
    """A comma if these cells show it to be one. In 1,234 it could as well separate thousands."""
    with_comma = list(filter(_WITH_COMMA.fullmatch, cells))
    if not all(map(_COULD_BE_THOUSANDS.fullmatch, with_comma)):
        return ","
    # Spreadsheets separate by semicolons just where the comma is taken.
    return "," if with_comma and separator == ";" and not any(map(_WITH_POINT.fullmatch, cells)) else "."


def dialect_of(path: Path) -> Dialect:
    """Of a table with a row for each instant, judged by its first lines."""
    lines = _first_lines(path)
    # Remarks come first, so the later lines show what a row of values is like.
    late = list(lines.values())[len(lines) // 2 :]
    separator = separator_of(late)
    late_rows = [cells_of(line, separator) for line in late]
    usual_numbers = sorted(_count_numbers(line, separator) for line in late)[len(late) // 2]
    if not usual_numbers:
        raise InputError(f"{path} has no rows of numbers: a recording needs one for each instant")
    width = max(map(len, late_rows))
    usual_width = sorted(map(len, late_rows))[len(late) // 2]

    def is_row_of_values(line: str) -> bool:
        is_wide = len(cells_of(line, separator)) >= usual_width - 1
        return is_wide and 2 * _count_numbers(line, separator) > usual_numbers

    first_row = next((number for number, line in lines.items() if is_row_of_values(line)), None)
    if first_row is None:
        raise InputError(f"{path} has rows of many lengths: a recording needs the same columns in each")
    if _is_numbered_header(cells_of(lines[first_row], separator), width):
        first_row += 1
    above = [cells_of(line.lstrip("#% "), separator) for number, line in lines.items() if number < first_row]
    decimal = decimal_mark([cell for row in late_rows for cell in row], separator)
    return Dialect(separator, decimal, _header(above, width), first_row)


def _first_lines(path: Path) -> dict[int, str]:
    """Those that are not blank, by their place in the file."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _LINES_SEEN))
    if any("\0" in line for line in start):
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'")
    lines = {number: line.rstrip("\n") for number, line in enumerate(start) if line.strip()}
    if not lines:
        raise InputError(f"{path} is empty: replace or remove it")
    return lines


def _has_only_decimal_commas(cells: list[str]) -> bool:
    """As in the row `0,5 1,5 walk`."""
    return len(cells) > 1 and all(_WITH_COMMA.fullmatch(cell) for cell in cells if "," in cell)


def _count_numbers(line: str, separator: str) -> int:
    return 0 if line.startswith(REMARK_MARKS) else sum(map(is_number, cells_of(line, separator)))


def _is_numbered_header(cells: list[str], width: int) -> bool:
    """pandas names the columns of a bare array 0, 1, 2 and so on, and leaves its index unnamed."""
    names = [cell for cell in cells if cell]
    return len(names) >= max(2, width - 1) and names == [str(number) for number in range(len(names))]


def _header(above: list[list[str]], width: int) -> list[str] | None:
    """The line that names the most columns, and of several the first, since units stand below names.

    A spreadsheet pads a title or a row of group names to the table's width, with empty or repeated cells.
    """
    fitting = [cells for cells in above if width - 1 <= len(cells) <= width and any(cells)]
    return max(fitting, key=lambda cells: len(set(cells) - {""}), default=None)
