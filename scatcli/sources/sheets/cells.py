"""Text cells as numbers: missing values, decimal commas, and errors that name the cell."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.sources.sheets.ages import is_age
from scatcli.sources.sheets.codes import far_out_code, is_otherwise_positive
from scatcli.sources.sheets.regions import is_thickness, size_measure

MISSING_TEXT = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
# These can be the name of a class, but never a number.
_MISSING_NUMBER = MISSING_TEXT | {"none", "missing", ".", "-", "--", "\u2013", "\u2014"}
_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_DOTTED_DATE = r"(\d\d?\.\d\d?\.\d{2,4}|\d{4}\.\d\d?\.\d\d?)(?!\d)"  # 31.01.2020, or 2020.01.31
_LIKE_A_NUMBER = re.compile(rf"(?!{_DOTTED_DATE})[-+\u2212]?[.,]?\d[\d.,'\u2019 \xa0\u202f]*([eE][-+]?\d+)?")
_GROUPED = re.compile(
    r"[-+\u2212]?[1-9]\d{0,2}(?P<mark>[.,'\u2019 \xa0\u202f])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?",
    re.ASCII,
)
_DECIMAL_OR_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = re.compile(r"[-+\u2212]?\d*([.,])\d+")
_NOT_PLAIN = re.compile(r"[^-+.\deE]", re.ASCII)
# Public cohorts hide the exact age of the very old.
_OPEN_AGE = re.compile(r"(>=?|\u2265) ?\d+|\d+ ?(\+|(or|and) (older|over|above))", re.IGNORECASE)
_SAMPLE_ROWS = 50


def to_number(cell: str) -> float:
    """The cell's value, or NaN if it is not a number. A lone comma or point is the decimal mark."""
    if not _NUMBER.fullmatch(cell):
        if not (grouped := _GROUPED.fullmatch(cell)):
            return np.nan
        cell = cell.replace(grouped["mark"], "")
    return float(cell.replace(",", ".").replace("\u2212", "-"))


def holds_numbers(cells: Iterable[str]) -> bool:
    """Whether at least half of the filled cells look like numbers, so that a word among them is a slip."""
    filled = [cell for cell in cells if cell.casefold() not in _MISSING_NUMBER]
    numbers = sum(map(bool, map(_LIKE_A_NUMBER.fullmatch, filled)))
    return numbers > 0 and 2 * numbers >= len(filled)


def holds_words(cells: Iterable[str]) -> bool:
    """Whether some cells are filled, and most of those are not numbers."""
    filled = [cell for cell in cells if cell.casefold() not in _MISSING_NUMBER]
    return bool(filled) and not holds_numbers(filled)


def is_open_age(cell: str) -> bool:
    """An age such as `89+`, which is read as missing."""
    return bool(_OPEN_AGE.fullmatch(cell))


def without_codes(sheet: pd.DataFrame, cells: Array) -> Array:
    """The cells, emptied where they hold one of the codes that the sheet was read with."""
    if not (codes := sheet.attrs.get("missing")):
        return cells
    words, numbers = {code.casefold() for code in codes}, set(map(to_number, codes)) - {np.nan}
    positions, distinct = pd.factorize(cells)
    kept = ["" if cell.casefold() in words or to_number(cell) in numbers else cell for cell in distinct]
    return np.array(kept, dtype=object)[positions]


def read_numbers(sheet: pd.DataFrame, columns: list[str]) -> Array:
    """(rows, columns) float64, NaN where missing."""
    values = np.empty((len(sheet), len(columns)))
    marks_in_sheet = cache(lambda: _decimal_marks(sheet))
    marked: dict[str, list[str]] = {",": [], ".": []}
    for at, column in enumerate(columns):
        cells = sheet[column].to_numpy()
        text = "".join(cells)
        # Between semicolons, even a plain 1.234 may mean thousands.
        is_plain = sheet.attrs["delimiter"] != ";" and not _NOT_PLAIN.search(text)
        numbers = _read_plain(cells) if is_plain else None
        if numbers is None:
            cells = _without_thousands(sheet, column, without_codes(sheet, cells), marks_in_sheet)
            numbers = _read_written(sheet, column, cells)
        values[:, at] = numbers
        for mark, holders in marked.items():
            if mark in text and any(mark in cell and cell != mark for cell in cells):
                holders.append(column)
    if marked[","] and marked["."]:
        comma = _locate(sheet, marked[","][0], lambda cell: "," in cell)
        point = _locate(sheet, marked["."][0], lambda cell: "." in cell and cell != ".")
        raise InputError(f"{comma} has a comma, but {point} has a point; use one decimal mark")
    if codes := sheet.attrs.get("missing"):
        values[np.isin(values, list(map(to_number, codes)))] = np.nan
    _empty_impossible_values(values, columns)
    refuse_codes(sheet, columns, values)
    return values


def refuse_codes(sheet: pd.DataFrame, columns: list[str], values: Array) -> None:
    """Stop at a value such as 999 among ages, unless the user said that there are no codes."""
    if sheet.attrs.get("missing") == () or not (found := far_out_code(values)):
        return
    at, code = found
    rows = np.flatnonzero(values[:, at] == code)
    raise InputError(
        f"{sheet.attrs['name']}, row {sheet.index[rows[0]]}, column '{columns[at]}': {code:.12g} lies far "
        f"from the other values, in {len(rows)} row(s); if it means missing, empty those cells or add it to "
        "dataset.missing, and if it is a real value, set dataset.missing to []"
    )


def _empty_impossible_values(values: Array, columns: list[str]) -> None:
    """FreeSurfer writes 0 for a parcel that it did not find, and some cohorts write -1 for no age."""
    by_measure = defaultdict(list)
    for at, column in enumerate(columns):
        if measure := size_measure(column):
            by_measure[measure].append(at)
        elif is_age(column) and is_otherwise_positive(values[:, at]):
            values[values[:, at] < 0, at] = np.nan
    for positions in by_measure.values():
        if is_otherwise_positive(sizes := values[:, positions]):
            values[:, positions] = np.where(sizes > 0, sizes, np.nan)


def _read_plain(cells: Array) -> Array | None:
    """The quick way, for a column of nothing but numbers and empty cells."""
    try:
        values = np.where(cells == "", "nan", cells).astype(float)
    except ValueError:
        return None
    return None if np.isinf(values).any() else values


def _read_written(sheet: pd.DataFrame, column: str, cells: Array) -> Array:
    positions, distinct = pd.factorize(cells)
    values = np.array([to_number(cell) for cell in distinct])[positions]
    stray = {cell for cell in cells[~np.isfinite(values)] if cell.casefold() not in _MISSING_NUMBER}
    if stray and is_age(column):
        stray = {cell for cell in stray if not is_open_age(cell)}
    if stray:
        raise InputError(
            f"{_locate(sheet, column, stray.__contains__)} is not a number; "
            "write it with no unit, empty the cell, or add it to dataset.missing"
        )
    return values


def _without_thousands(
    sheet: pd.DataFrame, column: str, cells: Array, marks_in_sheet: Callable[[], set[str]]
) -> Array:
    """The cells with no comma or point between thousands. Stops where 1,234 could mean either."""
    if is_thickness(column):
        return cells
    numbers = [cell for cell in pd.unique(cells) if cell[-1:].isdigit()]
    for mark, other in (",.", ".,"):
        holders = [cell for cell in numbers if mark in cell]
        if not holders or not all(_thousands_mark(cell) == mark for cell in holders):
            continue
        if all(map(_DECIMAL_OR_THOUSANDS.fullmatch, holders)):
            if any(other in cell for cell in numbers):
                continue  # two decimal marks in one column are refused later
            means_thousands = _means_thousands(mark, sheet.attrs["delimiter"], marks_in_sheet())
            if means_thousands is None:
                raise InputError(
                    f"{_locate(sheet, column, holders.__contains__)} may be a decimal or thousands; "
                    "use one decimal mark and no thousands separator"
                )
            if not means_thousands:
                continue
        return np.array([c.replace(mark, "") if c[-1:].isdigit() else c for c in cells], dtype=object)
    return cells


def _thousands_mark(cell: str) -> str | None:
    return grouped["mark"] if (grouped := _GROUPED.fullmatch(cell)) else None


def _means_thousands(mark: str, delimiter: str, decimal_marks: set[str]) -> bool | None:
    """How to read the mark in 1,234 or 1.234, given the rest of the file. None where that is unclear."""
    if mark in decimal_marks:
        return False
    if delimiter == ";":
        return None if decimal_marks else False
    if mark == ".":
        return False
    return True if decimal_marks else None


def _decimal_marks(sheet: pd.DataFrame) -> set[str]:
    """The marks that the sheet's first rows use where they cannot separate thousands."""
    cells = set(sheet.head(_SAMPLE_ROWS).to_numpy().ravel())
    decimals = (_DECIMAL.fullmatch(cell) for cell in cells if not _DECIMAL_OR_THOUSANDS.fullmatch(cell))
    return {decimal[1] for decimal in decimals if decimal}


def _locate(sheet: pd.DataFrame, column: str, is_at_fault: Callable[[str], bool]) -> str:
    cells = list(sheet[column].items())
    line, cell = next(((line, cell) for line, cell in cells if is_at_fault(cell)), cells[0])
    return f"{sheet.attrs['name']}, row {line}, column '{column}': {cell[:40]!r}"
