"""Text cells as numbers: missing values, decimal commas, and errors that name the cell."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.sources.sheets.regions import is_thickness

MISSING_TEXT = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null"})
# These can be the name of a class, but never a number. -9999 is ABIDE's mark.
_MISSING_NUMBER = MISSING_TEXT | {"none", "missing", ".", "-", "--", "?", "\u2013", "\u2014", "-9999"}
_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_NOT_PLAIN = re.compile(r"[^-+.,\deE]", re.ASCII)


def to_number(cell: str) -> float:
    """The cell's value, or NaN if it is not a number."""
    return float(cell.replace(",", ".").replace("\u2212", "-")) if _NUMBER.fullmatch(cell) else np.nan


def holds_numbers(cells: Iterable[str]) -> bool:
    """Whether at least half of the filled cells look like numbers, so that a word among them is a slip."""
    filled = [cell for cell in cells if cell.casefold() not in _MISSING_NUMBER]
    numbers = sum(
        bool(re.fullmatch(r"[-+\u2212]?[.,]?\d[\d.,' \xa0\u202f]*([eE][-+]?\d+)?", c)) for c in filled
    )
    return numbers > 0 and 2 * numbers >= len(filled)


def read_numbers(sheet: pd.DataFrame, columns: list[str]) -> Array:
    """(rows, columns) float64, NaN where missing. A thickness of 0 or less is missing."""
    values = np.empty((len(sheet), len(columns)))
    marked: dict[str, list[str]] = {",": [], ".": []}
    for at, column in enumerate(columns):
        cells = sheet[column].to_numpy()
        text = "".join(cells)
        values[:, at] = _read_column(sheet, column, cells, plain=not _NOT_PLAIN.search(text))
        if is_thickness(column):
            values[values[:, at] <= 0, at] = np.nan
        for mark, holders in marked.items():
            if mark in text and any(mark in cell and cell != mark for cell in cells):
                holders.append(column)
    if marked[","]:
        _check_decimal_commas(sheet, marked[","], marked["."])
    return values


def _read_column(sheet: pd.DataFrame, column: str, cells: Array, plain: bool) -> Array:
    try:
        values = np.where(cells == "", "nan", cells).astype(float) if plain else _convert_distinct(cells)
    except ValueError:
        values = _convert_distinct(cells)
    if stray := {cell for cell in cells[~np.isfinite(values)] if cell.casefold() not in _MISSING_NUMBER}:
        raise InputError(
            f"{_locate(sheet, column, stray.__contains__)} is not a number; "
            "write it with no unit or thousands separator, or empty the cell"
        )
    values[values == -9999] = np.nan
    return values


def _convert_distinct(cells: Array) -> Array:
    codes, distinct = pd.factorize(cells)
    return np.array([to_number(cell) for cell in distinct])[codes]


def _check_decimal_commas(sheet: pd.DataFrame, with_commas: list[str], with_points: list[str]) -> None:
    """Refuse commas that may separate thousands: 1,234 is then a thousand times off."""
    comma = _locate(sheet, with_commas[0], lambda cell: "," in cell)
    if with_points:
        point = _locate(sheet, with_points[0], lambda cell: "." in cell and cell != ".")
        raise InputError(
            f"{comma} has a comma, but {point} has a point; use one decimal mark and no thousands separator"
        )
    if sheet.attrs["delimiter"] == ";" or any(map(is_thickness, with_commas)):
        return
    if all(_THOUSANDS.fullmatch(cell) for column in with_commas for cell in sheet[column] if "," in cell):
        raise InputError(
            f"{comma} may be a decimal or thousands; use decimal points and no thousands separator"
        )


def _locate(sheet: pd.DataFrame, column: str, is_at_fault: Callable[[str], bool]) -> str:
    line, cell = next((line, cell) for line, cell in sheet[column].items() if is_at_fault(cell))
    return f"{sheet.attrs['name']}, row {line}, column '{column}': {cell[:40]!r}"
