"""Which columns of which sheets are the features."""

from fnmatch import fnmatchcase

import pandas as pd

from scatcli.errors import InputError
from scatcli.sources.dataset import DatasetSpec
from scatcli.sources.sheets.cells import holds_numbers
from scatcli.sources.sheets.ids import is_id_name
from scatcli.sources.sheets.names import match_column, no_such_column
from scatcli.sources.sheets.regions import is_region, is_summary, is_thickness, unified_spelling
from scatcli.sources.sheets.sheet import UNNAMED

_SAMPLE_CELLS = 200


def as_list(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []


def role_columns(spec: DatasetSpec) -> set[str]:
    """The case-folded names of the columns that describe a row, and so are never default features."""
    names = [*as_list(spec.id), spec.target, spec.subject, spec.group, *(spec.train_where or {})]
    return {name.strip().casefold() for name in names if name}


def choose_features(sheets: list[pd.DataFrame], spec: DatasetSpec) -> list[list[str]]:
    """Each sheet's feature columns, in the file's order."""
    roles = role_columns(spec)
    free = [[column for column in sheet.columns if column.casefold() not in roles] for sheet in sheets]
    if spec.columns:
        return _requested(sheets, free, spec)
    regions = [list(filter(is_region, columns)) for columns in free]
    thickness = [list(filter(is_thickness, columns)) for columns in regions]
    if any(regions):
        return thickness if any(thickness) else regions
    numeric = [_measurements(sheet, columns) for sheet, columns in zip(sheets, free, strict=True)]
    # The table that gives the target often holds its near copies, such as the age at another visit.
    apart = [
        [] if spec.target and match_column(sheet.columns, spec.target) else columns
        for sheet, columns in zip(sheets, numeric, strict=True)
    ]
    if not any(numeric):
        files = ", ".join(sheet.attrs["name"] for sheet in sheets)
        raise InputError(f"no column of numbers to use as features in {files}; add the table of measurements")
    return apart if any(apart) else numeric


def match_features(
    sheets: list[pd.DataFrame], names: list[str]
) -> tuple[list[pd.DataFrame], list[list[str]]]:
    """The sheets with a model's features spelt its way, and each sheet's share. All must be present."""
    found = [_named(sheets, name) for name in names]
    if absent := [name for name, columns in zip(names, found, strict=True) if not any(columns)]:
        others = f" ({len(absent) - 1} more are absent too)" if len(absent) > 1 else ""
        # Only a column that the model does not use can be the misspelt one.
        used = [column for columns in found for column in columns if column]
        spare = [sheet.drop(columns=used, errors="ignore") for sheet in sheets]
        raise InputError(f"the model's features are incomplete: {no_such_column(absent[0], spare)}{others}")
    shares = [
        {columns[at]: name for name, columns in zip(names, found, strict=True) if columns[at]}
        for at in range(len(sheets))
    ]
    renamed = [sheet.rename(columns=share) for sheet, share in zip(sheets, shares, strict=True)]
    return renamed, [list(share.values()) for share in shares]


def _named(sheets: list[pd.DataFrame], name: str) -> list[str | None]:
    """Each sheet's column for `name`, which may be spelt as in the file."""
    name = unified_spelling(name)
    return [
        name
        if name in sheet
        else match_column(sheet.columns, name) or match_column(sheet.columns, f"{name}_thickness")
        for sheet in sheets
    ]


def _measurements(sheet: pd.DataFrame, columns: list[str]) -> list[str]:
    """The columns of numbers, less those that only count or name the rows."""
    return [
        column
        for column in columns
        if not (column.startswith(UNNAMED) or is_id_name(column) or is_summary(column))
        and holds_numbers(_sample(sheet[column]))
    ]


def _sample(cells: pd.Series) -> list[str]:
    filled = cells.to_numpy()[cells.to_numpy() != ""]
    return list(filled[:: 1 + len(filled) // _SAMPLE_CELLS])


def _requested(sheets: list[pd.DataFrame], free: list[list[str]], spec: DatasetSpec) -> list[list[str]]:
    chosen: list[set[str | None]] = [set() for _ in sheets]
    for name in as_list(spec.columns):
        if spec.target and name.casefold() == spec.target.casefold():
            raise InputError(
                f"'{name}' is the target, so it cannot be a feature; remove it from dataset.columns"
            )
        matches: list[list[str]] = [[column] if column else [] for column in _named(sheets, name)]
        if not any(matches):
            pattern = unified_spelling(name).casefold()
            matches = [
                _measurements(
                    sheet, [column for column in columns if fnmatchcase(column.casefold(), pattern)]
                )
                for sheet, columns in zip(sheets, free, strict=True)
            ]
        if not any(matches):
            raise InputError(f"dataset.columns matches no numbers: {no_such_column(name, sheets)}")
        for columns, matched in zip(chosen, matches, strict=True):
            columns.update(matched)
    return [[c for c in sheet.columns if c in columns] for sheet, columns in zip(sheets, chosen, strict=True)]
