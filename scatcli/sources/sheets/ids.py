"""The columns that name a sheet's rows, and the subject behind an id."""

import re
from collections.abc import Iterable

import pandas as pd

from scatcli.sources.sheets.cells import MISSING_TEXT, holds_numbers
from scatcli.sources.sheets.identifiers import (
    Named,
    filled,
    filled_rows,
    has_id_word,
    identifies,
    is_varied,
    named_as,
)
from scatcli.sources.sheets.names import match_column
from scatcli.sources.sheets.regions import is_freesurfer_id
from scatcli.sources.sheets.sheet import UNNAMED

# A label with no digit before a number, or any label before a serial number, is a site or a class.
_BIDS_SUBJECT = re.compile(
    r"(?<![a-z0-9])sub-(?![a-z]+_\d)[a-z0-9]+(?=[_/\\.])(?!_\d{3,5}(?!\d))", re.IGNORECASE
)
_BIDS_SESSION = re.compile(r"[_/]ses-([a-z0-9]+).*", re.IGNORECASE)
_VISIT_SUFFIX = re.compile(
    r"([-_. ]((tp|timepoint|time|visit|vis|ses|sess|session|run|scan|rep|mri?|wave|fu|followup|month|week|"
    r"year|day|mr_d)[-_ ]?\d+|[dmtvwy]\d{1,3}|bl|baseline|fu|follow-?up|pre|post|retest|rescan))+$",
    re.IGNORECASE,
)
_ENOUGH_SUBJECTS = 5
_LONGITUDINAL = ".long."
_SAMPLE_ROWS = 50


def subject_column(
    sheet: pd.DataFrame, free_columns: Iterable[str], target_cells: Iterable[object] | None = None
) -> str | None:
    """The one of `free_columns` that is named as an identifier and gives several rows to one value.

    An individual wins over a part of one, such as a lesion; among equals, the coarser column wins.
    `target_cells` has a cell for each row, and shows which columns only spell the class another way.
    """
    named = {column: kind for column in free_columns if (kind := identifies(sheet[column]))}
    targets = None if target_cells is None else pd.Series(list(target_cells), index=sheet.index).astype(str)
    # Where each row is another individual, a few lesion or sample numbers count within individuals.
    one_row_each = any(
        identifies(sheet[column]) is Named.INDIVIDUAL and sheet[column].is_unique
        for column in sheet.columns
        if named_as(column) is Named.INDIVIDUAL
    )
    ranked = []
    for column, kind in named.items():
        cells = filled(sheet[column])
        if cells.is_unique or (one_row_each and kind is not Named.INDIVIDUAL and not is_varied(cells)):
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


def id_columns(
    sheet: pd.DataFrame, names: list[str], taken: set[str], known: pd.Series | None = None
) -> dict[int, str]:
    """The sheet's column for each part of the id that it has; a subject-level table may lack the visit.

    With none of `names`, the id is a column outside `taken` that is named or filled like one. Of several,
    the one that shares the most values with the `known` ids wins, and else one that names an individual.
    """
    named = {part: column for part, name in enumerate(names) if (column := match_column(sheet.columns, name))}
    if named:
        return named
    if freesurfer := next(filter(is_freesurfer_id, sheet.columns), None):
        return {0: freesurfer}
    free = [column for column in sheet.columns if column.casefold() not in taken]
    by_name = [column for column in free if has_id_word(column) or named_as(column)]
    candidates = sorted(
        (column for column in by_name if _serves_as_id(sheet[column])),
        # Of two individuals, such as a family and its members, the finer one names the rows.
        key=lambda c: (0, -sheet[c].nunique()) if _is_personal(c) else (1, c.lower() != "id"),
    )
    if (first := sheet.columns[0]) in free and _names_rows(sheet[first]):
        candidates.append(first)
    if known is None:
        labels = (c for c in free if len(sheet) > 2 and _is_text(sheet[c]) and _differs_in_each_row(sheet[c]))
        best = candidates[0] if candidates else next(labels, None)
        return {0: best} if best else {}
    # Numeric ids would also match ages and scores.
    candidates += by_name + (free if _is_text(known) else [c for c in free if _is_padded(sheet[c])])
    wanted = set(known.str.casefold())
    best = max(candidates, key=lambda column: len(wanted & set(sheet[column].str.casefold())), default=None)
    return {0: best} if best else {}


def counts_rows(cells: pd.Series) -> bool:
    """Whether an id column runs 0, 1, 2 or 1, 2, 3, under a name that does not speak of individuals."""
    name, counts = str(cells.name), [str(number) for number in range(len(cells) + 1)]
    return not (_is_personal(name) or is_freesurfer_id(name)) and cells.tolist() in (counts[:-1], counts[1:])


def _is_personal(column: str) -> bool:
    return named_as(column) is Named.INDIVIDUAL


def _serves_as_id(cells: pd.Series) -> bool:
    """A code such as site_id is named like an id, but a few values fill it."""
    name = str(cells.name)
    if 2 * len(filled(cells)) <= len(cells):
        return False  # rows with no id are dropped
    if name.lower() == "id" or (_is_personal(name) and len(cells) <= _ENOUGH_SUBJECTS):
        return True
    if _is_personal(name):
        return identifies(cells) is not None
    return is_varied(cells) and (has_id_word(name) or bool(identifies(cells) and filled_rows(cells).all()))


def _is_padded(cells: pd.Series) -> bool:
    return bool(cells.head(_SAMPLE_ROWS).str.fullmatch(r"0\d+").any())


def _is_text(cells: pd.Series) -> bool:
    return not holds_numbers(cells.head(_SAMPLE_ROWS))


def _differs_in_each_row(cells: pd.Series) -> bool:
    return bool(cells.is_unique and filled_rows(cells).all())


def _names_rows(cells: pd.Series) -> bool:
    textual = _is_padded(cells) or _is_text(cells)
    return (textual and is_varied(cells)) or (str(cells.name).startswith(UNNAMED) and cells.is_unique)


def without_longitudinal_suffix(ids: pd.Series) -> pd.Series:
    return ids.map(lambda name: name.partition(_LONGITUDINAL)[0])


def subjects_of(ids: pd.Series) -> pd.Series:
    """`sub-01_run-2` is `sub-01`, `p7_visit2` is `p7`, and `visit2.long.anna` is its template, `anna`."""
    templates = dict(name.split(_LONGITUDINAL, 1) for name in ids if _LONGITUDINAL in name)

    def subject(scan: str) -> str:
        if bids := _BIDS_SUBJECT.search(scan):
            return scan[: bids.end()]
        return _BIDS_SESSION.sub("", scan if _BIDS_SESSION.search(scan) else templates.get(scan) or scan)

    return _without_visit_suffix(without_longitudinal_suffix(ids).map(subject))


def _without_visit_suffix(ids: pd.Series) -> pd.Series:
    stems = ids.map(lambda name: _VISIT_SUFFIX.sub("", name) or name)
    cut = [(stem, name[len(stem) :]) for name, stem in zip(ids, stems, strict=True) if stem != name]
    # In `control_m01` to `control_m40`, the suffix is what names the mouse.
    suffixes = len({suffix for _, suffix in cut})
    return stems if len({stem for stem, _ in cut}) >= min(suffixes, _ENOUGH_SUBJECTS) else ids


def visit_of(text: str) -> str:
    """One spelling for a visit, whether it is a cell such as `ses-01` or the end of an id."""
    session = _BIDS_SESSION.search(f"_{text}")
    visit = (session[1] if session else text).strip("-_./ ").casefold()
    return str(int(visit)) if visit.isdecimal() else visit
