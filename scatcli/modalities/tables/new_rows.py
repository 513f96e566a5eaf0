"""What a model remembers of its training table, and new rows read to fit it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.base import PredictOptions
from scatcli.modalities.tables.assembly import assemble, join_sheets, read_features
from scatcli.modalities.tables.categories import TableWithText, in_known_spelling, indicator_names
from scatcli.modalities.tables.cohorts import with_cohort_defaults
from scatcli.modalities.tables.features import Verdicts, column_finder
from scatcli.modalities.tables.files import file_names, holders, read_sheets, require_columns
from scatcli.modalities.tables.layouts import AGE, apply_layouts
from scatcli.modalities.tables.ranges import check_ranges
from scatcli.sources.dataset import Dataset, DatasetSpec, Task, as_list
from scatcli.sources.sheets.ages import is_age, is_age_when_measured, short_unit
from scatcli.sources.sheets.names import abridge, match_column, no_such_column

# A model that does not record its codes was trained with this one read as missing.
_UNRECORDED_KEYS = {"missing": [-9999]}
_NO_OPTIONS = PredictOptions()
_NAMING = "--target COLUMN (for scat evaluate, dataset.target)"


def input_spec(dataset: Dataset, rows: Array, spec: DatasetSpec) -> dict[str, Any]:
    """What a model trained on `rows` must remember, as JSON values and arrays."""
    table = cast(TableWithText, dataset.samples)
    values, targets = table.values[rows], dataset.targets[rows][dataset.labelled[rows]]
    has_range = dataset.task == "regression" and len(targets) > 0
    return {
        "columns": list(table.columns),
        "levels": table.levels,
        "keys": with_cohort_defaults(spec).model_dump(
            mode="json", include={"id", "target", "subject", "missing", "covariates", "train_where"}
        ),
        "lowest": np.fmin.reduce(values),
        "highest": np.fmax.reduce(values),
        "target_range": [float(targets.min()), float(targets.max())] if has_range else None,
    }


def read_new(
    paths: Sequence[Path], input_spec: Mapping[str, Any], task: Task, options: PredictOptions = _NO_OPTIONS
) -> Dataset:
    """New rows to predict. Only the model's features must be present."""
    asked = DatasetSpec.model_validate({"path": paths, "target": options.target, "keep": options.keep})
    return _read_as_trained(asked, input_spec, task, options.extrapolate, is_new=True)


def read_to_score(
    spec: DatasetSpec, input_spec: Mapping[str, Any], task: Task, options: PredictOptions = _NO_OPTIONS
) -> Dataset:
    """The tables of `spec` with the model's features, whichever the defaults would choose today."""
    # A contrast still adjusts for the covariates that the config names.
    keep = [*as_list(spec.keep), *as_list(spec.covariates)]
    asked = spec.model_copy(update={"keep": keep, "covariates": None})
    return _read_as_trained(asked, input_spec, spec.task or task, options.extrapolate, is_new=False)


def _read_as_trained(
    asked: DatasetSpec, input_spec: Mapping[str, Any], task: Task, extrapolate: bool, is_new: bool
) -> Dataset:
    """The model supplies each key that `asked` leaves open."""
    trained = DatasetSpec.model_validate({**_UNRECORDED_KEYS, **(input_spec.get("keys") or {})})
    (columns, levels), notes = _sources(input_spec), list[str]()
    sheets = read_sheets(asked.paths, trained.missing if asked.missing is None else asked.missing, notes)
    inherited = {"target": trained.target, "covariates": trained.covariates}
    for key in ("id", "subject"):  # a cohort of another layout has its own
        if any(holders(sheets, name) for name in as_list(getattr(trained, key))):
            inherited[key] = getattr(trained, key)
    spec = asked.model_copy(update={key: getattr(asked, key) or inherited[key] for key in inherited})
    if is_new:  # it tells which rows are the controls of `--calibrate-on`
        spec = spec.model_copy(update={"train_where": trained.train_where})
    sheets, spec = apply_layouts(sheets, spec, notes)
    require_columns(sheets, asked.model_copy(update={"covariates": trained.covariates}))
    target = asked.target or _true_values(sheets, spec.target, task, columns, notes)
    spec = spec.model_copy(update={"target": target, "columns": columns})

    measured = [name for name in (*columns, *levels) if name not in as_list(trained.covariates)]
    sheets, verdicts = _with_model_names(sheets, measured)
    join = join_sheets(sheets, verdicts, set(levels), spec, notes)
    if empty := list(join.values.columns[join.values.isna().all()]):
        notes.append(f"{len(empty)} of the model's columns have no value in any row: {abridge(empty)}")
    numbers, _, texts = read_features(join, [*columns, *levels], set(levels), notes)
    known = {name: in_known_spelling(name, texts[name], levels[name], notes) for name in levels}
    table = TableWithText.of(numbers, columns, known, levels)
    dataset = assemble(join, verdicts, table, spec, task, notes, is_new)
    return check_ranges(dataset, input_spec, file_names(sheets), extrapolate)


def _sources(input_spec: Mapping[str, Any]) -> tuple[list[str], dict[str, list[str]]]:
    """The model's columns of numbers, and the values of each of its columns of text."""
    levels = input_spec.get("levels", {})
    indicators = {name for column in levels for name in indicator_names(column, levels[column])}
    return [column for column in input_spec["columns"] if column not in indicators], levels


def _with_model_names(
    sheets: list[pd.DataFrame], names: list[str]
) -> tuple[list[pd.DataFrame], list[Verdicts]]:
    """The sheets with the model's features under the model's names. All must be present."""
    finders = [column_finder(sheet.columns, sheet.attrs.get("headers")) for sheet in sheets]
    shares = [{column: name for name in names if (column := find(name))} for find in finders]
    found = {name for share in shares for name in share.values()}
    if absent := [name for name in names if name not in found]:
        others = f" ({len(absent) - 1} more are absent too)" if len(absent) > 1 else ""
        # Only a column that the model does not use can be the misspelt one.
        spare = [sheet.drop(columns=list(share)) for sheet, share in zip(sheets, shares, strict=True)]
        hint = no_such_column(absent[0], spare if any(len(sheet.columns) for sheet in spare) else sheets)
        raise InputError(f"the model's features are incomplete: {hint}{others}")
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
            f"{file_names(sheets)} has several ages ({abridge(same)}); name the true one with {_NAMING}"
        )
    if same and short_unit(same[0]) not in (None, short_unit(trained)):
        raise InputError(
            f"{file_names(sheets)}: '{same[0]}' is named for another unit than the model's '{trained}'; "
            f"convert and rename it or, if the unit is the same, name it with {_NAMING}"
        )
    if ages and not same:
        notes.append(f"no gap is given, as {abridge(ages)} may not be '{trained}'; name it with {_NAMING}")
    return same[0] if same else trained
