"""The columns that name a sheet's rows, and the subject behind an id."""

import re

import pandas as pd

from scatcli.sources.sheets.cells import holds_numbers
from scatcli.sources.sheets.names import match_column
from scatcli.sources.sheets.regions import is_freesurfer_id
from scatcli.sources.sheets.sheet import UNNAMED

_PERSON = r"participant|subject|subj|sub|patient"
_PERSON_ID = re.compile(rf"({_PERSON})([\W_]?id)?|rid|ptid|patno|eid", re.IGNORECASE)
_OTHER_ID = re.compile(r"(.*[\W_]|scan|image|file|sample)?id", re.IGNORECASE)
_BIDS_SESSION = re.compile(r"[_/]ses-[a-z0-9]+.*", re.IGNORECASE)
_LONGITUDINAL = ".long."


def is_id_name(column: str) -> bool:
    return bool(_PERSON_ID.fullmatch(column) or _OTHER_ID.fullmatch(column))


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
