"""From sheets and their chosen features to a data set, with notes on all that was left out."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.tables.categories import TableWithText
from scatcli.modalities.tables.features import Verdicts, features_in, role_columns
from scatcli.modalities.tables.files import filled_cells, holders
from scatcli.modalities.tables.join import Join
from scatcli.modalities.tables.keys import id_text
from scatcli.sources.dataset import SITE, Dataset, DatasetSpec, Task, as_list
from scatcli.sources.sheets.cells import is_open_age
from scatcli.sources.sheets.identifiers import filled_rows, is_site
from scatcli.sources.sheets.ids import subject_column, subjects_of
from scatcli.sources.sheets.measures import measures_of
from scatcli.sources.sheets.names import abridge, match_column
from scatcli.sources.sheets.regions import is_region, size_measure
from scatcli.sources.sheets.targets import as_labels, has_value, read_amounts, read_classes, read_text


def join_sheets(
    sheets: list[pd.DataFrame], verdicts: list[Verdicts], text: set[str], spec: DatasetSpec, notes: list[str]
) -> Join:
    features = list(map(features_in, verdicts))
    for sheet, columns in zip(sheets, features, strict=True):
        if twice := set(sheet.attrs.get("spelt_twice", ())).intersection(columns):
            raise InputError(
                f"{sheet.attrs['name']} has two spellings of the column '{min(twice)}'; delete one"
            )
    # The subject column may well serve as the id; a target or a site may not.
    taken = role_columns(spec.model_copy(update={"id": None, "subject": None, "keep": None}))
    return Join(sheets, features, as_list(spec.id), taken, notes, text)


def assemble(
    join: Join,
    verdicts: list[Verdicts],
    table: TableWithText,
    spec: DatasetSpec,
    task: Task,
    notes: list[str],
    is_new: bool = False,
) -> Dataset:
    """The joined rows that have a measurement in `table`, with all that `spec` says of them."""
    values, columns = table.values, table.columns
    is_covariate = np.isin(table.sources, as_list(spec.covariates))
    ids = id_text(join.keys).to_numpy(dtype=str)
    measured = ~(np.isnan(values) | is_covariate).all(axis=1)
    if not measured.any():
        raise InputError("no row has a value in the feature columns; check the tables and dataset.columns")
    if not measured.all():
        notes.append(
            f"dropped {(~measured).sum()} row(s) with no feature value: {abridge(ids[~measured], 4)}"
        )
    targets = read_targets(join, spec.target, task, notes)
    subjects = _subjects(join, verdicts, spec, notes)
    groups = _groups(join, spec.group, notes)
    trainable = _trainable(join, spec, [] if is_new else notes)
    dataset = Dataset(
        replace(
            table, values=values[measured], texts={name: text[measured] for name, text in table.texts.items()}
        ),
        ids[measured],
        targets[measured],
        subjects=subjects[measured],
        groups=None if groups is None else groups[measured],
        trainable=None if trainable is None else trainable[measured],
        notes=notes,
        numbered=join.counts_rows and not spec.subject,
        columns={name: cells[measured] for name, cells in _carried(join, spec, table, is_new).items()},
        covariates=values[measured][:, is_covariate] if is_covariate.any() else None,
        target_name=spec.target,
    )
    notes += _unused_columns(join, verdicts) + _summary(dataset, values[measured], columns, spec)
    return dataset


def read_features(
    join: Join, names: list[str], text: set[str], notes: list[str]
) -> tuple[Array, list[str], dict[str, Array]]:
    """The numbers, their columns, and the cells of those in `text`. Covariates are looked up in any table."""
    numeric = [name for name in names if name not in text]
    numbers = join.values.reindex(columns=numeric)
    for name in (name for name in numeric if name not in join.values):
        numbers[name] = join.look_up(name, read_amounts)
    return (
        numbers.to_numpy(dtype=float),
        numeric,
        {name: text_of(join, name, notes) for name in names if name in text},
    )


def text_of(join: Join, name: str, notes: list[str]) -> Array:
    """A column that some table has, with one spelling for each value and "" where it is missing."""
    return as_labels(join.look_up(name, read_text), name, notes)


def _carried(join: Join, spec: DatasetSpec, table: TableWithText, is_new: bool) -> dict[str, Array]:
    """The columns that the config names, and the site where it names none. New rows carry only `keep`."""
    if is_new:
        return {name: text_of(join, name, []) for name in as_list(spec.keep)}
    names = dict.fromkeys([*as_list(spec.keep), *as_list(spec.covariates), *(spec.train_where or {})])
    carried = {name: text_of(join, name, []) for name in names}
    if spec.target and not spec.group and SITE not in carried:
        # Only a table that is joined anyway, for its target, is searched.
        headers = (column for sheet in holders(join.sheets, spec.target) for column in sheet.columns)
        taken = {column.casefold() for column in (spec.target, *table.sources)}
        if site := next((c for c in headers if is_site(c) and c.casefold() not in taken), None):
            carried[SITE] = text_of(join, site, [])
    return carried


def read_targets(join: Join, name: str | None, task: Task, notes: list[str]) -> Array:
    cells = join.look_up(name, read_amounts if task == "regression" else read_classes) if name else None
    if cells is None:
        cells = pd.Series(np.nan, index=join.keys.index)
    elif (
        name and task == "regression" and (ages := list(filter(is_open_age, filled_cells(join.sheets, name))))
    ):
        notes.append(
            f"{len(ages)} value(s) of '{name}' such as '{ages[0]}' are not exact, and count as missing"
        )
    return cells.to_numpy(dtype=float) if task == "regression" else as_labels(cells, name or "", notes)


def _subjects(join: Join, verdicts: list[Verdicts], spec: DatasetSpec, notes: list[str]) -> Array:
    subjects = subjects_of(join.keys[join.subject_part])
    name = spec.subject or _repeating_identifier(join, verdicts, spec, subjects.nunique(), notes)
    named = join.look_up(name, _read_ids) if name else None
    if named is not None:
        if named.isna().any():
            notes.append(f"{named.isna().sum()} row(s) have no '{name}', so their id names the subject")
        subjects = named.where(named.notna(), subjects)
    # Ids are joined in any letter case, so they must be split that way too.
    return subjects.groupby(subjects.str.casefold()).transform("first").to_numpy(dtype=str)


def _read_ids(sheet: pd.DataFrame, column: str) -> Array:
    """Subject 999 is a subject, even where 999 is the code for a missing value."""
    return np.where(filled_rows(sheet[column]), sheet[column], np.array(None))


def _repeating_identifier(
    join: Join, verdicts: list[Verdicts], spec: DatasetSpec, subjects: int, notes: list[str]
) -> str | None:
    """A column such as RID, if it shows that the ids name scans and not individuals."""
    roles = role_columns(spec.model_copy(update={"id": None, "keep": None}))
    for sheet, verdict in zip(join.sheets, verdicts, strict=True):
        free = [c for c in sheet.columns if c.casefold() not in roles and verdict.get(c, "") is not None]
        target = match_column(sheet.columns, spec.target) if spec.target else None
        column = subject_column(sheet, free, sheet[target] if target else None)
        named = join.look_up(column, _read_ids) if column else None
        if named is not None and named.nunique() + named.isna().sum() < subjects:
            notes.append(f"'{column}' repeats, so it is taken for the subject (dataset.subject)")
            return column
    return None


def _groups(join: Join, name: str | None, notes: list[str]) -> Array | None:
    if not name or (cells := join.look_up(name, read_text)) is None:
        return None
    if cells.isna().any():
        notes.append(f"{cells.isna().sum()} row(s) have no '{name}', and form the group 'unknown'")
    return as_labels(cells.where(cells.notna(), "unknown"), name, notes)


def _trainable(join: Join, spec: DatasetSpec, notes: list[str]) -> Array | None:
    conditions = []
    for name, wanted in (spec.train_where or {}).items():
        if (cells := join.look_up(name, read_text)) is not None:
            conditions.append(has_value(cells, wanted))
            if len(others := cells[~conditions[-1]].fillna("(empty)")):
                notes.append(
                    f"{len(others)} row(s) whose '{name}' is {abridge(others.unique())} are predicted, "
                    "but not trained on (dataset.train_where)"
                )
    return np.all(conditions, axis=0) if conditions else None


def _unused_columns(join: Join, verdicts: list[Verdicts]) -> list[str]:
    notes = []
    for sheet, verdict, used in zip(join.sheets, verdicts, join.used, strict=True):
        by_reason = defaultdict(list)
        for column, reason in verdict.items():
            if column not in used:
                by_reason[reason].append(column)
        notes += [
            f"{sheet.attrs['name']}: left out {len(columns)} column(s) ({reason}): {abridge(columns)}"
            for reason, columns in by_reason.items()
        ]
    return notes


def _summary(dataset: Dataset, values: Array, columns: list[str], spec: DatasetSpec) -> list[str]:
    listed = abridge(columns, 4 if any(map(is_region, columns)) else 20)
    notes = [f"{len(columns)} feature column(s): {listed}"]
    if len(counts := Counter(measures_of(columns).values())) > 1:
        notes.append(f"by dataset.measures: {', '.join(f'{count} {name}' for name, count in counts.items())}")
    if (missing := np.isnan(values)).any():
        gaps = zip(columns, np.any(missing, axis=0).flat, np.fmin.reduce(values), strict=True)
        sizes = {size_measure(column) for column, has_gap, lowest in gaps if has_gap and lowest > 0}
        listed = " or ".join(sorted(filter(None, sizes)))
        zeros = f", or 0 or less for {listed}" if listed else ""
        notes.append(
            f"{missing.sum()} missing cell(s) in {missing.any(axis=1).sum()} row(s) "
            f"(empty or marked as missing{zeros})"
        )
    labelled = f"{dataset.labelled.sum()} with a value of '{spec.target}'" if spec.target else "no target"
    notes.append(
        f"{len(dataset)} row(s) of {len(np.unique(np.asarray(dataset.subjects)))} subject(s); {labelled}"
    )
    return notes
