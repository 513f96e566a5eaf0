"""Which columns of which sheets are the features, and why each other column is not."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import TypeAlias

import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.tables.categories import why_not_a_category
from scatcli.modalities.tables.files import file_names
from scatcli.sources.dataset import DatasetSpec, as_list
from scatcli.sources.sheets.ages import is_birth_date, mentions_age, tells_age
from scatcli.sources.sheets.cells import holds_numbers, holds_words, without_codes
from scatcli.sources.sheets.identifiers import has_id_word, identifies, is_counter, is_visit, named_as
from scatcli.sources.sheets.measures import is_quality_count, measures_of
from scatcli.sources.sheets.names import abridge, match_column, no_such_column
from scatcli.sources.sheets.regions import (
    is_freesurfer_id,
    is_region,
    is_summary,
    unified_spelling,
)
from scatcli.sources.sheets.sheet import UNNAMED

# For each column that could be a feature: None if it is one, else why it is left out.
Verdicts: TypeAlias = dict[str, str | None]

_SAMPLE_CELLS, _FIRST_ROWS = 200, 10
_LEAVE_OUT = "!"
_QUALITY = "counts of quality"
_TOTALS = "totals"
_NOT_CHOSEN = "not in dataset.columns"


def role_columns(spec: DatasetSpec) -> set[str]:
    """The case-folded names of the columns that describe a row, and so are never default features."""
    names = [*as_list(spec.id), spec.target, spec.subject, spec.group, *(spec.train_where or {})]
    names += [*as_list(spec.covariates), *as_list(spec.keep)]
    return {name.strip().casefold() for name in names if name}


def features_in(verdicts: Verdicts) -> list[str]:
    return [column for column, reason in verdicts.items() if reason is None]


def choose_features(sheets: list[pd.DataFrame], spec: DatasetSpec) -> list[Verdicts]:
    """Each sheet's verdicts, in the file's order."""
    roles = role_columns(spec)
    free = [[column for column in sheet.columns if column.casefold() not in roles] for sheet in sheets]
    if spec.target and match_column(as_list(spec.covariates), spec.target):
        raise InputError(
            f"'{spec.target}' is the target, so it cannot be a feature; remove it from dataset.covariates"
        )
    wanted = [name for name in as_list(spec.columns) if not name.startswith(_LEAVE_OUT)]
    verdicts = _requested(sheets, free, wanted, spec) if wanted else _by_default(sheets, free, spec)
    if spec.measures:
        _keep_measures(sheets, verdicts, as_list(spec.measures))
    for name in as_list(spec.columns):
        if name.startswith(_LEAVE_OUT):
            matches = [_matching(sheet, sheet.columns, name[1:]) for sheet in sheets]
            if not any(matches):
                raise InputError(f"dataset.columns leaves out nothing: {no_such_column(name[1:], sheets)}")
            for verdict, columns in zip(verdicts, matches, strict=True):
                verdict |= dict.fromkeys(columns, _NOT_CHOSEN)
    if not any(map(features_in, verdicts)):
        files = ", ".join(sheet.attrs["name"] for sheet in sheets)
        seen = abridge(f"'{column}' ({why})" for verdict in verdicts for column, why in verdict.items())
        raise InputError(
            f"no column of numbers to use as features in {files}; add the table of measurements"
            + (f", or list in dataset.columns any of {seen}" if seen else "")
        )
    return verdicts


def text_features(sheets: list[pd.DataFrame], verdicts: list[Verdicts]) -> set[str]:
    """The features that are text in every sheet. A word in a FreeSurfer measure is a slip."""
    words, numbers = set[str](), set[str]()
    for sheet, verdict in zip(sheets, verdicts, strict=True):
        first, columns = sheet.head(_FIRST_ROWS).to_numpy().T, set(features_in(verdict))
        for column, cells in zip(sheet.columns, first, strict=True):
            # The first cells settle nearly every column, which matters in a table of thousands.
            if column in columns:
                is_number = is_region(column) or holds_numbers(cells) or not is_text(sheet, column)
                (numbers if is_number else words).add(column)
    return words - numbers


def listed_features(sheets: list[pd.DataFrame], spec: DatasetSpec) -> set[str]:
    """The columns that the user asked for, by name or by a pattern narrower than `*`."""
    names = [name for name in as_list(spec.columns) if name != "*" and not name.startswith(_LEAVE_OUT)]
    listed: set[str] = set()
    for sheet in sheets if names else []:
        find = column_finder(sheet.columns, sheet.attrs.get("headers"))
        for name in names:
            listed.update([column] if (column := find(name)) else _matching(sheet, sheet.columns, name))
    return listed


def column_finder(
    columns: Iterable[str], headers: dict[str, str] | None = None
) -> Callable[[str], str | None]:
    """Finds the column that a feature's name means: as spelt, else in any case or spelling of a region.

    `headers` gives the file's own name for each column that was renamed.
    """
    exact = {column: column for column in columns}
    loose = {column.casefold(): column for column in reversed(exact)}
    loose = {header.casefold(): column for column, header in (headers or {}).items()} | loose

    def find(name: str) -> str | None:
        folded = unified_spelling(name.strip()).casefold()
        return exact.get(name) or loose.get(folded) or loose.get(f"{folded}_thickness")

    return find


def _matching(sheet: pd.DataFrame, columns: Iterable[str], pattern: str) -> list[str]:
    """The columns whose name, or whose header in the file, is the pattern or fits it."""
    headers = sheet.attrs.get("headers", {})
    patterns = {pattern.casefold(), unified_spelling(pattern).casefold()}
    return [
        column
        for column in columns
        if any(
            name == form or fnmatchcase(name, form)
            for name in {column.casefold(), headers.get(column, column).casefold()}
            for form in patterns
        )
    ]


def _by_default(sheets: list[pd.DataFrame], free: list[list[str]], spec: DatasetSpec) -> list[Verdicts]:
    measures = [measures_of(list(sheet.columns)) for sheet in sheets]
    is_aseg_table = any(
        own and is_freesurfer_id(s.columns[0]) for s, own in zip(sheets, measures, strict=True)
    )
    if spec.measures or is_aseg_table or any(is_region(column) for columns in free for column in columns):
        return [
            {column: None if column in own else _why_not_a_region(column) for column in columns}
            for columns, own in zip(free, measures, strict=True)
        ]
    verdicts = [
        _measurements(sheet, columns, spec.target, is_joined=len(sheets) > 1)
        for sheet, columns in zip(sheets, free, strict=True)
    ]
    # The table that gives the target often holds its near copies, such as the score at another visit.
    apart = [
        verdict | dict.fromkeys(features_in(verdict), "beside the target, in a joined table")
        if spec.target and match_column(sheet.columns, spec.target)
        else verdict
        for sheet, verdict in zip(sheets, verdicts, strict=True)
    ]
    # Text alone, as in a table of participants, does not make a joined table one of measurements.
    if len(sheets) > 1:
        for sheet, *both in zip(sheets, verdicts, apart, strict=True):
            for verdict in both:
                if all(is_text(sheet, column) for column in features_in(verdict)):
                    verdict |= dict.fromkeys(features_in(verdict), "text")
    return apart if any(map(features_in, apart)) else verdicts


def _why_not_a_region(column: str) -> str:
    if is_quality_count(column):
        return _QUALITY
    return _TOTALS if is_summary(column) else "not regions; dataset.covariates can add them"


def _keep_measures(sheets: list[pd.DataFrame], verdicts: list[Verdicts], wanted: list[str]) -> None:
    found: set[str] = set()
    for sheet, verdict in zip(sheets, verdicts, strict=True):
        measures = measures_of(list(sheet.columns))
        found.update(measures.values())
        verdict |= {
            c: "not in dataset.measures"
            for c in features_in(verdict)
            if measures.get(c, wanted[0]) not in wanted
        }
    if absent := [measure for measure in wanted if measure not in found]:
        raise InputError(
            f"dataset.measures lists {absent[0]}, and {file_names(sheets)} hold "
            f"{abridge(sorted(found)) or 'no FreeSurfer measure'}; add its table, or remove it from the list"
        )


def is_text(sheet: pd.DataFrame, column: str) -> bool:
    """Judged from some of the filled cells. An empty column is not text."""
    return holds_words(_some_values(sheet, sheet[column].to_numpy()))


def _some_values(sheet: pd.DataFrame, cells: Array) -> Array:
    filled = cells[cells != ""]
    return without_codes(sheet, filled[:: 1 + len(filled) // _SAMPLE_CELLS])


def _measurements(
    sheet: pd.DataFrame, columns: list[str], target: str | None, is_joined: bool, with_text: bool = True
) -> Verdicts:
    predicts_age = bool(target and tells_age(target))

    def reason(column: str) -> str | None:
        cells = sheet[column].to_numpy()
        if (cells == "").all():
            return "empty"
        is_named_as_id = has_id_word(column) or is_freesurfer_id(column) or (is_joined and is_visit(column))
        if is_named_as_id or (named_as(column) and identifies(sheet[column])):
            return "identifiers"
        if predicts_age and (mentions_age(column) or is_birth_date(column)):
            return "other ages or birth dates"
        if not holds_numbers(_some_values(sheet, cells)):
            is_category = with_text and is_text(sheet, column) and not column.startswith(UNNAMED)
            return why_not_a_category(sheet[column], column == sheet.columns[0]) if is_category else "text"
        if is_quality_count(column):
            return _QUALITY
        if column.startswith(UNNAMED):
            return "unnamed"
        if is_counter(column, cells):
            return "they only number the rows"
        return _TOTALS if is_summary(column) else None

    return {column: reason(column) for column in columns}


def _requested(
    sheets: list[pd.DataFrame], free: list[list[str]], names: list[str], spec: DatasetSpec
) -> list[Verdicts]:
    finders = [column_finder(sheet.columns, sheet.attrs.get("headers")) for sheet in sheets]
    verdicts: list[Verdicts] = [dict.fromkeys(sheet.columns, _NOT_CHOSEN) for sheet in sheets]
    for name in names:
        if spec.target and name.casefold() == spec.target.casefold():
            raise InputError(
                f"'{name}' is the target, so it cannot be a feature; remove it from dataset.columns"
            )
        matches: list[Verdicts] = [{column: None} if (column := find(name)) else {} for find in finders]
        if not any(matches):
            # A pattern such as `age_*` asks for other ages, and `*` does not.
            target = spec.target if name == "*" else None
            matches = [
                _measurements(
                    sheet, _matching(sheet, columns, name), target, is_joined=False, with_text=name == "*"
                )
                for sheet, columns in zip(sheets, free, strict=True)
            ]
        if not any(map(features_in, matches)):
            raise InputError(f"dataset.columns matches no numbers: {no_such_column(name, sheets)}")
        for verdict, matched in zip(verdicts, matches, strict=True):
            verdict |= {column: why for column, why in matched.items() if verdict[column] is not None}
    return verdicts
