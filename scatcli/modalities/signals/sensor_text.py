"""Parses a text file with a row for each instant. This module loads pandas.

Such files run to millions of rows, so they are parsed as numbers, and not cell by cell as sheets are.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.signals.dialect import dialect_of
from scatcli.sources.failures import reading
from scatcli.sources.sheets.sheet import is_total

_MARKS_SWAPPED = str.maketrans(",.", ".,")


def read_instants(path: Path, most_rows: int | None = None) -> pd.DataFrame:
    """Columns of numbers or of text, indexed by line. Without a header they are named 1, 2, 3..."""
    with reading(path):
        dialect = dialect_of(path)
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
    frame.attrs = {"has_header": dialect.names is not None, "decimal": dialect.decimal}
    # In a file of one column, a blank line between values is a missing value.
    filled = frame.dropna(how="all") if len(names) > 1 else frame.loc[: frame.last_valid_index()]
    return _without_totals(filled)


def as_numbers(frame: pd.DataFrame, column: str) -> Array:
    """NaN for each cell that is no number, as the file writes numbers."""
    cells = frame[column]
    if frame.attrs["decimal"] == "," and not pd.api.types.is_numeric_dtype(cells):
        cells = cells.map(lambda cell: cell.translate(_MARKS_SWAPPED) if isinstance(cell, str) else cell)
    return np.asarray(pd.to_numeric(cells, errors="coerce").to_numpy(float))


def _without_totals(frame: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet may end in rows such as Total or Mean, which are no instants."""
    while len(frame) > 1 and is_total(str(frame.iloc[-1, 0]), frame.iloc[:-1, 0].to_numpy()):
        frame = frame.iloc[:-1]
    return frame
