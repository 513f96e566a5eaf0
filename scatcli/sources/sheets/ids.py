"""The columns that name a sheet's rows, and the subject behind an id."""

import re
from collections.abc import Iterable

import pandas as pd

from scatcli.sources.sheets.cells import MISSING_TEXT, holds_numbers
from scatcli.sources.sheets.identifiers import Named, filled, filled_rows, identifies, named_as
from scatcli.sources.sheets.names import match_column
from scatcli.sources.sheets.regions import is_freesurfer_id
from scatcli.sources.sheets.sheet import UNNAMED

_BIDS_SESSION = re.compile(r"[_/]ses-[a-z0-9]+.*", re.IGNORECASE)
_LONGITUDINAL = ".long."
_PERSON_ID = re.compile(
    r"(participant|subject|subj|sub|patient)([\W_]?id)?|rid|ptid|patno|eid", re.IGNORECASE
)
_OTHER_ID = re.compile(r"(.*[\W_]|scan|image|file|sample)?id", re.IGNORECASE)


def is_id_name(column: str) -> bool:
    return bool(_PERSON_ID.fullmatch(column) or _OTHER_ID.fullmatch(column))


def subject_column(
    sheet: pd.DataFrame, free_columns: Iterable[str], target_cells: Iterable[object] | None = None
) -> str | None:
    """The one of `free_columns` that is named as an identifier and gives several rows to one value.

    An individual wins over a part of one, such as a lesion; among equals, the coarser column wins.
    `target_cells` has a cell for each row, and shows which columns only spell the class another way.
    """
    named = {column: kind for column in free_columns if (kind := identifies(sheet[column]))}
    targets = None if target_cells is None else pd.Series(list(target_cells), index=sheet.index).astype(str)
    # Where each row is another individual, a repeating lesion or sample number counts within individuals.
    one_row_each = any(
        identifies(sheet[column]) is Named.INDIVIDUAL and sheet[column].is_unique
        for column in sheet.columns
        if named_as(column) is Named.INDIVIDUAL
    )
    ranked = []
    for column, kind in named.items():
        cells = filled(sheet[column])
        if cells.is_unique or (one_row_each and kind is not Named.INDIVIDUAL):
            continue
        if targets is None or not _spells_the_class(cells, targets[filled_rows(sheet[column])], kind):
            ranked.append((kind, cells.nunique() + len(sheet) - len(cells), column))
    return min(ranked)[2] if ranked else None


def _spells_the_class(cells: pd.Series, targets: pd.Series, kind: Named) -> bool:
    known = ~targets.str.casefold().isin(MISSING_TEXT).to_numpy()
    cells, targets = cells[known], targets[known]
    # Each individual may well have an age, or any other amount, that no other has.
    if holds_numbers(targets) and (kind is not Named.OTHER or targets.str.contains(r"[.,]\d*[1-9]").any()):
        return kind is not Named.OTHER and cells.nunique() == targets.nunique() <= 2
    pairs = len(set(zip(cells, targets, strict=True)))
    return 0 < pairs == cells.nunique() == targets.nunique()


def repeats_a_person(cells: pd.Series) -> bool:
    """Whether a column is named like a subject's id, and gives several rows to one."""
    # With two or three values, a column called `patient` is a diagnosis.
    return (
        bool(_PERSON_ID.fullmatch(str(cells.name))) and 3 < cells[cells != ""].nunique() < (cells != "").sum()
    )


def id_columns(
    sheet: pd.DataFrame, names: list[str], taken: set[str], known: pd.Series | None = None
) -> dict[int, str]:
    """The sheet's column for each part of the id that it has; a subject-level table may lack the visit.

    With none of `names`, the id is a column outside `taken` that is named or filled like one. Of several,
    the one that shares the most values with the `known` ids wins, and else one that names a person.
    """
    named = {part: column for part, name in enumerate(names) if (column := match_column(sheet.columns, name))}
    first = sheet.columns[0]
    if named or is_freesurfer_id(first):
        return named or {0: first}
    free = [column for column in sheet.columns if column.casefold() not in taken]
    candidates = sorted(
        filter(is_id_name, free), key=lambda c: (not _PERSON_ID.fullmatch(c), c.lower() != "id")
    )
    if first in free and _names_rows(sheet[first]):
        candidates.append(first)
    if known is None:
        # A code such as site_id is named like an id, but a few values fill it.
        rowlike = [c for c in candidates if _PERSON_ID.fullmatch(c) or c.lower() == "id" or _varied(sheet[c])]
        return {0: rowlike[0]} if rowlike else {}
    if not holds_numbers(known.head(50)):  # numeric ids would also match ages and scores
        candidates += free
    wanted = set(known.str.casefold())
    best = max(candidates, key=lambda column: len(wanted & set(sheet[column].str.casefold())), default=None)
    return {0: best} if best else {}


def counts_rows(cells: pd.Series) -> bool:
    """Whether an id column runs 0, 1, 2 or 1, 2, 3, under a name that does not speak of people."""
    name, counts = str(cells.name), [str(number) for number in range(len(cells) + 1)]
    is_personal = _PERSON_ID.fullmatch(name) or is_freesurfer_id(name)
    return not is_personal and cells.tolist() in (counts[:-1], counts[1:])


def _varied(cells: pd.Series) -> bool:
    return cells.nunique() > min(10, len(cells) / 2)


def _names_rows(cells: pd.Series) -> bool:
    padded = cells.str.fullmatch(r"0\d+").any()
    textual = padded or not holds_numbers(cells.head(50))
    return (textual and _varied(cells)) or (str(cells.name).startswith(UNNAMED) and cells.is_unique)


def without_longitudinal_suffix(ids: pd.Series) -> pd.Series:
    return ids.map(lambda name: name.partition(_LONGITUDINAL)[0])


def subjects_of(ids: pd.Series) -> pd.Series:
    """`sub-01_ses-2` is `sub-01`, and `visit2.long.anna` is its FreeSurfer template, `anna`."""
    templates = dict(name.split(_LONGITUDINAL, 1) for name in ids if _LONGITUDINAL in name)

    def subject(scan: str) -> str:
        return _BIDS_SESSION.sub("", scan if _BIDS_SESSION.search(scan) else templates.get(scan) or scan)

    return without_longitudinal_suffix(ids).map(subject)
