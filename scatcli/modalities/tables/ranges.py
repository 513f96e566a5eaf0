"""Whether new rows lie where the training rows lay. A model says nothing useful far outside that range."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.sources.dataset import Dataset, Table
from scatcli.sources.sheets.ages import is_age
from scatcli.sources.sheets.names import abridge

FLAG = "outside_training_range"
_MARGIN = 0.5  # of the range's width, on each side
_FEWEST_ROWS = 3  # fewer far values in one column are odd rows, not another unit
_OLDEST_YEARS = 105


def check_ranges(
    dataset: Dataset, table: Table, input_spec: Mapping[str, Any], target: str, source: str
) -> Dataset:
    """Stops where a column as a whole is far from its training range, and flags single rows that are."""
    if input_spec.get("lowest") is None:
        return dataset
    lowest, highest = (np.asarray(input_spec[end], dtype=float) for end in ("lowest", "highest"))
    far = _is_far(table.values, lowest, highest)
    _refuse_other_units(table, far, lowest, highest, source)
    names = list(table.columns)
    if input_spec.get("target_range") is not None and dataset.task == "regression" and dataset.labelled.any():
        low, high = input_spec["target_range"]
        _refuse_other_target(dataset.targets[dataset.labelled], low, high, target, source)
        far, names = np.column_stack([far, _is_far(dataset.targets, low, high)]), [*names, target]
    if not (flagged := far.any(axis=1)).any():
        return dataset
    flags = np.array([abridge(names[at] for at in np.flatnonzero(row)) for row in far])
    note = (
        f"{flagged.sum()} row(s) have a value far outside the training range, named under '{FLAG}': "
        f"{abridge(dataset.ids[flagged], 4)}"
    )
    return replace(dataset, columns={**dataset.columns, FLAG: flags}, notes=[*dataset.notes, note])


def _is_far(values: Array, lowest: Array | float, highest: Array | float) -> Array:
    margin = _MARGIN * (highest - lowest)
    return (values < lowest - margin) | (values > highest + margin)


def _refuse_other_units(table: Table, far: Array, lowest: Array, highest: Array, source: str) -> None:
    # A column that was constant taught the model nothing, whatever it holds now.
    known = ~np.isnan(table.values) & (highest > lowest)
    # The margin of a wide, positive range reaches below 0, and would hide a change to a larger unit.
    shrunk = (table.values > 0) & (table.values < lowest / 2)
    counts = ((far | shrunk) & known).sum(axis=0)
    most = 2 * counts > known.sum(axis=0)
    if 2 * most.sum() <= known.any(axis=0).sum() or len(table.columns) < _FEWEST_ROWS:
        most &= counts >= _FEWEST_ROWS
    if most.any():
        at = int(np.argmax(most))
        others = f" ({most.sum() - 1} more columns are as far out)" if most.sum() > 1 else ""
        raise InputError(
            f"{_contrast(source, table.columns[at], table.values[:, at], lowest[at], highest[at])}{others}; "
            "convert it to the training unit, or fit a model on data like these"
        )


def _refuse_other_target(targets: Array, low: float, high: float, name: str, source: str) -> None:
    median = np.median(targets)
    is_not_years = is_age(name) and high <= _OLDEST_YEARS < median
    if _is_far(median, low, high) or 0 < median < low / 4 or is_not_years:
        raise InputError(
            f"{_contrast(source, name, targets, low, high)}; convert it to the training unit, "
            "or leave that column out and only predict"
        )


def _contrast(source: str, column: str, values: Array, low: float, high: float) -> str:
    return (
        f"{source}: column '{column}' has a median of {np.nanmedian(values):.4g}, "
        f"but its training range is {low:.4g} to {high:.4g}"
    )
