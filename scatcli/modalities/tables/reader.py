"""From files to a data set: for training, and for a new cohort that a model is applied to."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.tables.features import as_list, choose_features, match_features, role_columns
from scatcli.modalities.tables.join import Join, id_text
from scatcli.modalities.tables.layouts import AGE, apply_layouts
from scatcli.sources.dataset import Dataset, DatasetSpec, Table, Task
from scatcli.sources.sheets.ids import repeats_a_person, subjects_of
from scatcli.sources.sheets.names import abridge, match_column, no_such_column
from scatcli.sources.sheets.regions import is_freesurfer_id, is_region
from scatcli.sources.sheets.sheet import TABLE_SUFFIXES, read_sheet
from scatcli.sources.sheets.targets import as_labels, has_value, infer_task, is_age, read_amounts, read_text

# Hidden files, Excel's lock files, and prose.
_LITTER = re.compile(r"\.|~\$|(readme|licen[cs]e|notes?)\b.*\.txt$", re.IGNORECASE)


def read_tables(spec: DatasetSpec) -> Dataset:
    """The tables at `spec.path`, joined. Rows with no target are kept as unlabelled."""
    if not spec.path:
        raise InputError("set dataset.path to your tables, or to the folder that holds them")
    notes: list[str] = []
    sheets = _read_sheets(spec.path if isinstance(spec.path, list) else [spec.path], notes)
    sheets, spec = apply_layouts(sheets, spec, notes)
    ids = [] if all(is_freesurfer_id(sheet.columns[0]) for sheet in sheets) else as_list(spec.id)
    for name in [*ids, spec.target, spec.subject, spec.group, *(spec.train_where or {})]:
        if name and not _holders(sheets, name):
            raise no_such_column(name, sheets)
    task = spec.task or "regression"
    if spec.target and not spec.task:
        task = infer_task(spec.target, _filled_cells(sheets, spec.target))

    join = _join(sheets, choose_features(sheets, spec), spec, notes)
    empty = join.values.columns[join.values.isna().all()]
    if len(empty):
        notes.append(f"left out {len(empty)} column(s) with no value: {abridge(empty)}")
    dataset = _dataset(join, list(join.values.columns.drop(empty)), spec, task, notes)
    if dataset.trainable is not None and not dataset.trainable.any():
        seen = "; ".join(
            f"'{name}' holds {abridge(sorted(set(_filled_cells(sheets, name))))}"
            for name in spec.train_where or {}
        )
        raise InputError(f"no row meets dataset.train_where: {seen}")
    return dataset


def read_cohort(paths: Sequence[Path], spec: DatasetSpec, columns: list[str], task: Task) -> Dataset:
    """New rows for a model trained under `spec`, with its `columns`, which alone must be present."""
    notes: list[str] = []
    sheets = _read_sheets(paths, notes)
    # A cohort of another layout has its own keys.
    present = {
        key: getattr(spec, key)
        if any(_holders(sheets, name) for name in as_list(getattr(spec, key)))
        else None
        for key in ("id", "subject")
    }
    target = spec.target or (AGE if task == "regression" else None)
    sheets, spec = apply_layouts(sheets, spec.model_copy(update=present), notes)
    if target and is_age(target) and not _holders(sheets, target):
        ages = {column for sheet in sheets for column in sheet.columns if is_age(column)} - set(columns)
        target = match_column(ages, AGE) or (ages.pop() if len(ages) == 1 else target)
    spec = spec.model_copy(update={"target": target, "columns": list(columns)})

    sheets, features = match_features(sheets, columns)
    join = _join(sheets, features, spec, notes)
    if empty := list(join.values.columns[join.values.isna().all()]):
        notes.append(f"{len(empty)} of the model's columns have no value in any row: {abridge(empty)}")
    return _dataset(join, list(columns), spec, task, notes)


def _read_sheets(paths: Sequence[Path], notes: list[str]) -> list[pd.DataFrame]:
    files: list[Path] = []
    for path in map(Path, paths):
        inside = sorted(filter(_is_table, path.iterdir())) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path} holds no table ({', '.join(TABLE_SUFFIXES)})")
        files += inside
    sheets = [read_sheet(file) for file in dict.fromkeys(files)]
    notes += [note for sheet in sheets for note in sheet.attrs["notes"]]
    return sheets


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and not _LITTER.match(path.name) and path.is_file()


def _holders(sheets: list[pd.DataFrame], name: str) -> list[pd.Series]:
    """Column `name` of each sheet that has it."""
    return [sheet[column] for sheet in sheets if (column := match_column(sheet.columns, name))]


def _filled_cells(sheets: list[pd.DataFrame], name: str) -> list[str]:
    return [cell for cells in _holders(sheets, name) for cell in cells if cell]


def _join(sheets: list[pd.DataFrame], features: list[list[str]], spec: DatasetSpec, notes: list[str]) -> Join:
    # The subject column may well serve as the id; a target or a site may not.
    taken = role_columns(spec.model_copy(update={"id": None, "subject": None}))
    return Join(sheets, features, as_list(spec.id), taken, notes)


def _dataset(join: Join, columns: list[str], spec: DatasetSpec, task: Task, notes: list[str]) -> Dataset:
    values = join.values[columns].to_numpy(dtype=float)
    ids = id_text(join.keys).to_numpy(dtype=str)
    measured = ~np.isnan(values).all(axis=1)
    if not measured.any():
        raise InputError("no row has a value in the feature columns; check the tables and dataset.columns")
    if not measured.all():
        notes.append(
            f"dropped {(~measured).sum()} row(s) with no feature value: {abridge(ids[~measured], 4)}"
        )
    targets = _targets(join, spec.target, task, notes)
    subjects = _subjects(join, spec.subject, notes)
    groups = _groups(join, spec.group, notes)
    trainable = _trainable(join, spec, notes)
    dataset = Dataset(
        Table(values[measured], columns),
        ids[measured],
        targets[measured],
        subjects=subjects[measured],
        groups=None if groups is None else groups[measured],
        trainable=None if trainable is None else trainable[measured],
        notes=notes,
        numbered=join.counts_rows and not spec.subject,
    )
    notes += _unused_columns(join, spec) + _summary(dataset, values[measured], columns, spec)
    return dataset


def _targets(join: Join, name: str | None, task: Task, notes: list[str]) -> Array:
    cells = join.look_up(name, read_amounts if task == "regression" else read_text) if name else None
    if cells is None:
        cells = pd.Series(np.nan, index=join.keys.index)
    return cells.to_numpy(dtype=float) if task == "regression" else as_labels(cells, name or "", notes)


def _subjects(join: Join, name: str | None, notes: list[str]) -> Array:
    # Of the parts of an id, a visit takes few values and a subject many.
    subjects = subjects_of(join.keys[join.keys.nunique().idxmax()])
    name = name or _person_column(join, subjects.nunique(), notes)
    named = join.look_up(name, read_text) if name else None
    if named is not None:
        if named.isna().any():
            notes.append(f"{named.isna().sum()} row(s) have no '{name}', so their id names the subject")
        subjects = named.where(named.notna(), subjects)
    # Ids are joined in any letter case, so they must be split that way too.
    return subjects.groupby(subjects.str.casefold()).transform("first").to_numpy(dtype=str)


def _person_column(join: Join, subjects: int, notes: list[str]) -> str | None:
    """An otherwise unused column such as RID, if it shows that the ids name scans and not people."""
    for sheet, used in zip(join.sheets, join.used, strict=True):
        for column in sheet.columns:
            if column not in used and repeats_a_person(sheet[column]):
                people = join.look_up(column, read_text)
                if people is not None and people.nunique() + people.isna().sum() < subjects:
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
                    f"train_where omits {len(others)} row(s) whose '{name}' is {abridge(others.unique())}"
                )
    return np.all(conditions, axis=0) if conditions else None


def _unused_columns(join: Join, spec: DatasetSpec) -> list[str]:
    regions = any(map(is_region, join.values.columns))
    usual = "not regions" if regions else "text, ids, empty, or beside the target in a joined table"
    reason = "not among the chosen columns" if spec.columns else usual
    return [
        f"{sheet.attrs['name']}: left out {len(unused)} column(s) ({reason}): {abridge(unused)}"
        for sheet, used in zip(join.sheets, join.used, strict=True)
        if (unused := [column for column in sheet.columns if column not in used])
    ]


def _summary(dataset: Dataset, values: Array, columns: list[str], spec: DatasetSpec) -> list[str]:
    listed = abridge(columns, 4 if all(map(is_region, columns)) else 20)
    notes = [f"{len(columns)} feature column(s): {listed}"]
    if (missing := np.isnan(values)).any():
        notes.append(
            f"{missing.sum()} missing cell(s) in {missing.any(axis=1).sum()} row(s) "
            "(empty, marked as missing, or a thickness of 0 or less)"
        )
    labelled = f"{dataset.labelled.sum()} with a value of '{spec.target}'" if spec.target else "no target"
    notes.append(
        f"{len(dataset)} row(s) of {len(np.unique(np.asarray(dataset.subjects)))} subject(s); {labelled}"
    )
    return notes
