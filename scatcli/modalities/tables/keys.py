"""The ids of rows as text that two tables can be matched on. A frame of keys has a column for each part."""

import pandas as pd

from scatcli.sources.sheets.ids import subjects_of, visit_of, without_longitudinal_suffix

VISIT = -1  # the part for a visit column that was found by its name, beside an id of one part


def id_text(keys: pd.DataFrame, separator: str = "_") -> pd.Series:
    return pd.Series([separator.join(parts) for parts in keys.to_numpy()], dtype=object)


def key_text(keys: pd.DataFrame) -> pd.Series:
    if VISIT in keys:
        keys = keys.copy()
        keys[VISIT] = keys[VISIT].map(visit_of)
    return id_text(keys, " / ").map(str.casefold)


def by_visit(wanted: pd.DataFrame, offered: pd.DataFrame) -> tuple[pd.Series, pd.Series] | None:
    """Both tables' keys as subject and visit, if either has a visit column and some rows then match."""
    if VISIT not in wanted and VISIT not in offered:
        return None
    left, right = _subject_and_visit(wanted), _subject_and_visit(offered)
    return (left, right) if (left.isin(right) & ~left.str.endswith(" / ")).any() else None


def _subject_and_visit(keys: pd.DataFrame) -> pd.Series:
    if VISIT in keys:
        return key_text(keys)
    ids = without_longitudinal_suffix(keys.iloc[:, 0])
    subjects = subjects_of(ids)
    visits = [name.removeprefix(subject) for name, subject in zip(ids, subjects, strict=True)]
    return key_text(pd.DataFrame({0: subjects.to_numpy(), VISIT: visits}, dtype=object))
