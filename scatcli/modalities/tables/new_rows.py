"""What a model remembers of its training table, and new rows read or arranged to fit it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.tables.assembly import assemble, join_sheets, read_features
from scatcli.modalities.tables.categories import TableWithText, in_known_spelling, indicator_names
from scatcli.modalities.tables.cohorts import with_cohort_defaults
from scatcli.modalities.tables.features import Verdicts, column_finder
from scatcli.modalities.tables.files import file_names, holders, read_sheets
from scatcli.modalities.tables.layouts import AGE, apply_layouts
from scatcli.modalities.tables.ranges import check_ranges
from scatcli.sources.dataset import Dataset, DatasetSpec, Table, Task, as_list
from scatcli.sources.sheets.ages import is_age, is_age_when_measured, short_unit
from scatcli.sources.sheets.names import abridge, match_column, no_such_column

# A model that does not record its codes was trained with this one read as missing.
_UNRECORDED_KEYS = {"missing": [-9999]}


def input_spec(dataset: Dataset, rows: Array, spec: DatasetSpec) -> dict[str, Any]:
    """What a model trained on `rows` must remember, as JSON values and arrays."""
    table = _table(dataset)
    values, targets = table.values[rows], dataset.targets[rows][dataset.labelled[rows]]
    has_range = dataset.task == "regression" and len(targets) > 0
    return {
        "columns": list(table.columns),
        "levels": table.levels if isinstance(table, TableWithText) else {},
        "keys": with_cohort_defaults(spec).model_dump(
            mode="json", include={"id", "target", "subject", "missing", "covariates", "train_where"}
        ),
        "lowest": np.fmin.reduce(values),
        "highest": np.fmax.reduce(values),
        "target_range": [float(targets.min()), float(targets.max())] if has_range else None,
    }


def read_new(
    paths: Sequence[Path],
    input_spec: Mapping[str, Any],
    task: Task,
    target: str | None = None,
    keep: Sequence[str] = (),
) -> Dataset:
    """New rows for a model, whose columns alone must be present. `target` names the true values' column."""
    trained = DatasetSpec.model_validate({**_UNRECORDED_KEYS, **(input_spec.get("keys") or {})})
    (columns, levels), notes = _sources(input_spec), list[str]()
    sheets = read_sheets(paths, trained.missing, notes)
    # A cohort of another layout has its own keys.
    absent = {
        key: None
        for key in ("id", "subject")
        if not any(holders(sheets, name) for name in as_list(getattr(trained, key)))
    }
    sheets, spec = apply_layouts(sheets, trained.model_copy(update=absent), notes)
    covariates = as_list(trained.covariates)
    for name in filter(None, [target, *keep, *covariates]):
        if not holders(sheets, name):
            raise no_such_column(name, sheets)
    target = target or _true_values(sheets, spec.target, task, columns, notes)
    spec = spec.model_copy(update={"target": target, "columns": columns, "keep": list(keep)})

    sheets, verdicts = _with_model_names(
        sheets, [name for name in (*columns, *levels) if name not in covariates]
    )
    join = join_sheets(sheets, verdicts, set(levels), spec, notes)
    if empty := list(join.values.columns[join.values.isna().all()]):
        notes.append(f"{len(empty)} of the model's columns have no value in any row: {abridge(empty)}")
    numbers, _, texts = read_features(join, [*columns, *levels], set(levels), notes)
    table = _with_known_text(numbers, columns, texts, levels, notes)
    dataset = assemble(join, verdicts, table, spec, task, notes, is_new=True)
    return check_ranges(dataset, _table(dataset), input_spec, target or "", file_names(sheets))


def conform(dataset: Dataset, input_spec: Mapping[str, Any]) -> Dataset:
    """A data set that is already read, with the model's columns in the model's order."""
    table, (columns, levels), notes = _table(dataset), _sources(input_spec), list(dataset.notes)
    texts = table.texts if isinstance(table, TableWithText) else {}
    (names,) = _match_columns([pd.DataFrame(columns=table.columns)], columns)
    (text_names,) = _match_columns([pd.DataFrame(columns=list(texts))], list(levels))
    texts = {name: texts[column] for column, name in text_names.items()}
    positions = {names[column]: at for at, column in enumerate(table.columns) if column in names}
    table = _with_known_text(
        table.values[:, [positions[column] for column in columns]], columns, texts, levels, notes
    )
    target = (input_spec.get("keys") or {}).get("target") or "the target"
    return check_ranges(replace(dataset, samples=table, notes=notes), table, input_spec, target, "the table")


def _sources(input_spec: Mapping[str, Any]) -> tuple[list[str], dict[str, list[str]]]:
    """The model's columns of numbers, and the values of each of its columns of text."""
    levels = input_spec.get("levels", {})
    indicators = {name for column in levels for name in indicator_names(column, levels[column])}
    return [column for column in input_spec["columns"] if column not in indicators], levels


def _with_known_text(
    numbers: Array,
    columns: list[str],
    texts: dict[str, Array],
    levels: dict[str, list[str]],
    notes: list[str],
) -> TableWithText:
    known = {name: in_known_spelling(name, texts[name], levels[name], notes) for name in levels}
    return TableWithText.of(numbers, columns, known, levels)


def _table(dataset: Dataset) -> Table:
    if not isinstance(dataset.samples, Table):
        raise InputError("the model was trained on a table; give it a table with the same columns")
    return dataset.samples


def _match_columns(sheets: list[pd.DataFrame], names: list[str]) -> list[dict[str, str]]:
    """For each sheet, the model's name for each of its columns that the model uses. All must be present."""
    finders = [column_finder(sheet.columns, sheet.attrs.get("headers")) for sheet in sheets]
    shares = [{column: name for name in names if (column := find(name))} for find in finders]
    found = {name for share in shares for name in share.values()}
    if absent := [name for name in names if name not in found]:
        others = f" ({len(absent) - 1} more are absent too)" if len(absent) > 1 else ""
        # Only a column that the model does not use can be the misspelt one.
        spare = [sheet.drop(columns=list(share)) for sheet, share in zip(sheets, shares, strict=True)]
        raise InputError(f"the model's features are incomplete: {no_such_column(absent[0], spare)}{others}")
    return shares


def _with_model_names(
    sheets: list[pd.DataFrame], names: list[str]
) -> tuple[list[pd.DataFrame], list[Verdicts]]:
    shares = _match_columns(sheets, names)
    renamed = [sheet.rename(columns=share) for sheet, share in zip(sheets, shares, strict=True)]
    verdicts: list[Verdicts] = []
    for sheet, share in zip(renamed, shares, strict=True):
        unused: Verdicts = dict.fromkeys(sheet.columns, "not used by the model")
        verdicts.append(unused | dict.fromkeys(share.values()))
    return renamed, verdicts


def _true_values(
    sheets: list[pd.DataFrame], trained: str | None, task: Task, features: list[str], notes: list[str]
) -> str | None:
    """The model's own target column, or for a model of age the one column that is plainly the same age."""
    if task != "regression" or (trained and (holders(sheets, trained) or not is_age(trained))):
        return trained
    trained = trained or AGE
    ages = sorted({column for sheet in sheets for column in sheet.columns if is_age(column)} - set(features))
    same = list(filter(is_age_when_measured, ages)) if is_age_when_measured(trained) else []
    if plain := match_column(same, AGE):
        return plain
    if len(same) > 1:
        raise InputError(
            f"{file_names(sheets)} has several ages ({abridge(same)}); name the true one with --target COLUMN"
        )
    if same and short_unit(same[0]) not in (None, short_unit(trained)):
        raise InputError(
            f"{file_names(sheets)}: '{same[0]}' is named for another unit than the model's '{trained}'; "
            "convert and rename it, or name it with --target if the unit is the same"
        )
    if ages and not same:
        notes.append(f"no gap is given, as {abridge(ages)} may not be '{trained}'; --target names the column")
    return same[0] if same else trained
