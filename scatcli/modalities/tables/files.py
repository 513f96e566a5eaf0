"""The sheets at some paths, and a column across them."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from scatcli.errors import InputError
from scatcli.sources.dataset import DatasetSpec, as_list
from scatcli.sources.failures import existing
from scatcli.sources.sheets.cells import without_codes
from scatcli.sources.sheets.names import abridge, match_column, no_such_column
from scatcli.sources.sheets.regions import is_freesurfer_id
from scatcli.sources.sheets.sheet import TABLE_SUFFIXES, read_sheet

# Hidden files, Excel's lock files, and prose.
_LITTER = re.compile(r"\.|~\$|(readme|licen[cs]e|notes?)\b.*\.txt$", re.IGNORECASE)


def tables_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in TABLE_SUFFIXES and not _LITTER.match(path.name) and path.is_file()
    )


def read_sheets(paths: Sequence[Path], missing: object, notes: list[str]) -> list[pd.DataFrame]:
    """A folder stands for the tables in it. `missing` is the value of `dataset.missing`."""
    files: list[Path] = []
    for path in map(existing, paths):
        inside = tables_in(path) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path} holds no table ({', '.join(TABLE_SUFFIXES)})")
        files += inside
    sheets = [read_sheet(file, missing) for file in dict.fromkeys(files)]
    notes += [note for sheet in sheets for note in sheet.attrs["notes"]]
    return sheets


def file_names(sheets: list[pd.DataFrame]) -> str:
    return abridge(dict.fromkeys(sheet.attrs["name"] for sheet in sheets))


def holders(sheets: list[pd.DataFrame], name: str) -> list[pd.DataFrame]:
    """The sheets that have the column `name`."""
    return [sheet for sheet in sheets if match_column(sheet.columns, name)]


def require_columns(sheets: list[pd.DataFrame], spec: DatasetSpec) -> None:
    """Stops unless some sheet has each column that `spec` gives a role."""
    # FreeSurfer's own tables each name their id column differently.
    ids = [] if all(any(map(is_freesurfer_id, sheet.columns)) for sheet in sheets) else as_list(spec.id)
    roles = [spec.target, spec.subject, spec.group, *(spec.train_where or {})]
    for name in filter(None, [*ids, *roles, *as_list(spec.covariates), *as_list(spec.keep)]):
        if not holders(sheets, name):
            raise no_such_column(name, sheets)


def filled_cells(sheets: list[pd.DataFrame], name: str) -> list[str]:
    """The cells of column `name` in every sheet, less empty ones and the codes for a missing value."""
    return [
        cell
        for sheet in holders(sheets, name)
        for cell in without_codes(sheet, sheet[match_column(sheet.columns, name)].to_numpy())
        if cell
    ]
