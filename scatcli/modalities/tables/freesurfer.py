"""FreeSurfer and ENIGMA tables in one form: a row for each scan, and FreeSurfer's column names."""

import re

import numpy as np
import pandas as pd

from scatcli.sources.sheets.ages import CLASS_WORDS, mentions_age
from scatcli.sources.sheets.cells import to_number
from scatcli.sources.sheets.names import words_of
from scatcli.sources.sheets.regions import (
    is_bare_region,
    is_freesurfer_id,
    is_parcel,
    is_region,
    is_subcortical,
    unified_spelling,
)

_THICKEST_CORTEX_MM = 10
_WHOLE_BRAIN = re.compile(r"eTIV|ICV|BrainSeg\w*", re.IGNORECASE)
_SIDES = {"lh": "lh", "left": "lh", "rh": "rh", "right": "rh"}


def unify_regions(sheet: pd.DataFrame, roles: set[str]) -> pd.DataFrame:
    """The sheet under FreeSurfer's names. Columns among the case-folded `roles` are never regions.

    `attrs["headers"]` keeps the file's name for each renamed column. Of two spellings of one region the
    first stays, and `attrs["spelt_twice"]` lists it, so that it is refused only if it is used.
    """
    if _is_transposed(sheet):
        sheet = _transposed(sheet)
    names = {column: column for column in sheet.columns} | _with_hemisphere(sheet, roles)
    names = {old: old if old.casefold() in roles else unified_spelling(new) for old, new in names.items()}
    bare = [column for column, name in names.items() if is_bare_region(name) and name.casefold() not in roles]
    # PPMI's table of surface areas has the same headers as its table of thickness.
    sizes = np.array([to_number(cell) for cell in sheet.head(20)[bare].to_numpy().ravel()])
    if np.sum(sizes < _THICKEST_CORTEX_MM) > np.sum(sizes >= _THICKEST_CORTEX_MM):
        names |= {column: f"{names[column]}_thickness" for column in bare}
    sheet = sheet.rename(columns=names)
    if sheet.columns.has_duplicates:
        sheet.attrs["spelt_twice"] = list(sheet.columns[sheet.columns.duplicated()])
        sheet = sheet.loc[:, ~sheet.columns.duplicated()]
    sheet.attrs["headers"] = {new: old for old, new in names.items() if new != old}
    return sheet


def _is_transposed(sheet: pd.DataFrame) -> bool:
    """`--transpose` writes a row for each region."""
    if not is_freesurfer_id(sheet.columns[0]):
        return False
    names = sheet.iloc[:, 0]
    known = sum(is_region(name) or is_parcel(name) for name in names)
    return 2 * known > len(names) or any(is_subcortical(n) or _WHOLE_BRAIN.fullmatch(n) for n in names)


def _transposed(sheet: pd.DataFrame) -> pd.DataFrame:
    grid = np.vstack([sheet.columns.to_numpy(dtype=object), sheet.to_numpy()]).T
    turned = pd.DataFrame(grid[1:], index=range(2, len(grid) + 1), columns=list(grid[0]), dtype=object)
    turned.attrs = {**sheet.attrs, "name": f"{sheet.attrs['name']} (transposed)"}
    return turned


def _with_hemisphere(sheet: pd.DataFrame, roles: set[str]) -> dict[str, str]:
    """`--parcid-only` leaves the hemisphere and the measure to the id's header, such as `lh.aparc.area`."""
    if any(map(is_region, sheet.columns)):
        return {}
    parcels = list(filter(is_parcel, sheet.columns))
    header = next((c for c in sheet.columns if is_freesurfer_id(c) and c[:2].lower() in _SIDES), None)
    if header is None:
        sides = {_SIDES[word] for word in words_of(sheet.attrs["name"]) if word in _SIDES}
        if len(sides) != 1 or 2 * len(parcels) < len(sheet.columns):
            return {}
        return {parcel: f"{side}_{parcel}" for side in sides for parcel in parcels}
    # In an atlas whose names are unknown, every column but the usual additions is a region.
    parcels = parcels or [
        column
        for column in sheet.columns
        if column != header
        and column.casefold() not in roles | CLASS_WORDS
        and not (_WHOLE_BRAIN.fullmatch(column) or mentions_age(column) or is_bare_region(column))
    ]
    return {parcel: f"{header[:2].lower()}_{parcel}_{header.rpartition('.')[2]}" for parcel in parcels}
