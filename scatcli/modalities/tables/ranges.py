"""Whether new rows lie where the training rows lay. A model says nothing useful far outside that range."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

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
_MEND = "convert it to the training unit or, if the values are right, add --extrapolate"


def check_ranges(dataset: Dataset, input_spec: Mapping[str, Any], source: str, extrapolate: bool) -> Dataset:
    """Flags rows far from the training ranges. A whole column that is far stops, unless `extrapolate`."""
    if input_spec.get("lowest") is None:
        return dataset
    table, target = cast(Table, dataset.samples), dataset.target_name or "the target"
    lowest, highest = (np.asarray(input_spec[end], dtype=float) for end in ("lowest", "highest"))
    far = _is_far(table.values, lowest, highest)
    # The margin of a wide, positive range reaches below 0, and would hide a change to a larger unit.
    odd = far | ((table.values > 0) & (table.values < lowest / 2))
    shifted = _shifted_columns(table, odd, highest > lowest)
    if shifted.any() and not extrapolate:
        at = int(np.argmax(shifted))
        others = f" ({shifted.sum() - 1} more columns are as far out)" if shifted.sum() > 1 else ""
        found = _against_range(source, table.columns[at], table.values[:, at], lowest[at], highest[at])
        raise InputError(f"{found}{others}; {_MEND}")
    far |= odd & shifted
    names = list(table.columns)
    if input_spec.get("target_range") is not None and dataset.task == "regression" and dataset.labelled.any():
        low, high = input_spec["target_range"]
        targets = dataset.targets[dataset.labelled]
        is_shifted = _is_in_another_unit(targets, low, high, target)
        if is_shifted and not extrapolate:
            raise InputError(f"{_against_range(source, target, targets, low, high)}; {_MEND}")
        far_targets = _is_far(dataset.targets, low, high)
        if is_shifted:
            far_targets |= (dataset.targets < low) | (dataset.targets > high)
        far, names = np.column_stack([far, far_targets]), [*names, target]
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


def _shifted_columns(table: Table, odd: Array, varied: Array) -> Array:
    """A mask of the columns most of whose values are `odd`."""
    # A column that was constant taught the model nothing, whatever it holds now.
    known = ~np.isnan(table.values) & varied
    counts = (odd & known).sum(axis=0)
    most = 2 * counts > known.sum(axis=0)
    if 2 * most.sum() <= known.any(axis=0).sum() or len(table.columns) < _FEWEST_ROWS:
        most &= counts >= _FEWEST_ROWS
    return most


def _is_in_another_unit(targets: Array, low: float, high: float, name: str) -> bool:
    median = np.median(targets)
    is_not_years = is_age(name) and high <= _OLDEST_YEARS < median
    return bool(_is_far(median, low, high) or 0 < median < low / 4 or is_not_years)


def _against_range(source: str, column: str, values: Array, low: float, high: float) -> str:
    return (
        f"{source}: column '{column}' has a median of {np.nanmedian(values):.4g}, "
        f"but its training range is {low:.4g} to {high:.4g}"
    )
