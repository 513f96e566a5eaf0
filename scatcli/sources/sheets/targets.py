"""The columns that describe a row: its target, its class or site, and whether it may be trained on."""

import re
from collections import Counter
from unicodedata import normalize

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.sources.dataset import Scalar, Task
from scatcli.sources.sheets.ages import CLASS_WORDS, is_age, mentions_age
from scatcli.sources.sheets.cells import (
    MISSING_TEXT,
    holds_numbers,
    read_numbers,
    refuse_codes,
    to_number,
    without_codes,
)
from scatcli.sources.sheets.names import abridge, words_of

_MOST_CLASS_CODES = 20
_WITH_UNIT = re.compile(r"-?[$\u20ac\xa3\xa5] ?-?[\d.,]+|-?[\d.,]+ ?[^\d.,]+")
_BOOLEANS = {True: {"true", "yes", "y", "1"}, False: {"false", "no", "n", "0"}}


def read_text(sheet: pd.DataFrame, column: str) -> Array:
    cells = without_codes(sheet, sheet[column].to_numpy())
    return np.array([None if cell.casefold() in MISSING_TEXT else cell for cell in cells], dtype=object)


def read_classes(sheet: pd.DataFrame, column: str) -> Array:
    """As `read_text`, but a code such as -999 among the classes 0 and 1 stops."""
    cells = read_text(sheet, column)
    numbers = np.array([to_number(cell or "") for cell in cells])
    refuse_codes(sheet, [column], np.where(np.abs(numbers) < 99, numbers.clip(0), numbers)[:, None])
    return cells


def read_amounts(sheet: pd.DataFrame, column: str) -> Array:
    return read_numbers(sheet, [column])[:, 0]


def _have_a_unit(cells: list[str]) -> bool:
    """Such as `2.5 mm`, or many values like `$120` or `45%`."""
    if 2 * sum(bool(re.match(r"\d+[.,]\d", cell)) for cell in cells) > len(cells):
        return True
    units = Counter(re.sub(r"[-\d.,\s]", "", cell) for cell in set(cells) if _WITH_UNIT.fullmatch(cell))
    return max(units.values(), default=0) > max(_MOST_CLASS_CODES, len(set(cells)) / 2)


def infer_task(name: str, cells: list[str]) -> Task:
    if not holds_numbers(cells):
        if is_age(name) and not any(cells):
            return "regression"
        if _have_a_unit(cells):
            return "regression"  # reading them names the first such cell
        return "classification"
    values = np.array([to_number(cell) for cell in set(cells)])
    distinct = np.unique(values[np.isfinite(values)])
    names_classes = bool(CLASS_WORDS.intersection(words_of(name)))
    if is_age(name) or (mentions_age(name) and not names_classes) or np.any(distinct % 1):
        return "regression"
    if len(distinct) <= 2 or names_classes:
        return "classification"
    if len(distinct) > _MOST_CLASS_CODES:
        return "regression"
    raise InputError(
        f"'{name}' holds {len(distinct)} whole numbers ({abridge(map(int, distinct))}), which could be "
        "classes or amounts; set dataset.task to classification or regression"
    )


def as_labels(cells: pd.Series, name: str, notes: list[str]) -> Array:
    """Classes or sites as text, "" where missing, with one spelling each."""
    labels = cells.map(lambda cell: re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell) if isinstance(cell, str) else "")
    commonest: dict[str, str] = {}
    spelling = {
        # In codes as short as the genotypes Aa and aa, the case is the meaning.
        label: commonest.setdefault(normalize("NFC", label).casefold(), label) if len(label) > 2 else label
        for label in labels.value_counts().index
    }
    if merged := [f"'{label}' as '{usual}'" for label, usual in spelling.items() if label != usual]:
        notes.append(f"'{name}': read {abridge(merged)}")
    return labels.map(spelling).to_numpy(dtype=str)


def has_value(cells: pd.Series, wanted: Scalar | list[Scalar]) -> Array:
    """Where a cell equals a config value, as text in any case, as a number or as a truth value."""
    options = wanted if isinstance(wanted, list) else [wanted]

    def equals(cell: str, value: Scalar) -> bool:
        if isinstance(value, bool):
            return cell.casefold() in _BOOLEANS[value]
        return cell.casefold() == str(value).strip().casefold() or to_number(cell) == to_number(str(value))

    matching = [cell for cell in cells.dropna().unique() if any(equals(cell, value) for value in options)]
    return cells.isin(matching).to_numpy()
