"""Stops at a feature that is the target under another name."""

from typing import cast

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.tables.categories import TableWithText
from scatcli.sources.dataset import Dataset

_HIGHEST_CORRELATION = 0.99
_FEWEST_ROWS = 10  # fewer can agree by chance


def refuse_target_copies(dataset: Dataset, listed: set[str], target: str, files: str) -> None:
    """Columns that the user `listed` may tell the target as well as they like."""
    table, labelled = cast(TableWithText, dataset.samples), dataset.labelled
    targets = dataset.targets[labelled]
    classes = None if dataset.task == "regression" else pd.factorize(targets)[0]
    for at, column in enumerate(table.sources):
        values = table.values[labelled, at]
        known = ~np.isnan(values)
        if column in listed or known.sum() < _FEWEST_ROWS:
            continue
        if classes is not None:
            if not _codes_the_class(values[known], classes[known]):
                continue
            cause = f"has one value for each class of '{target}'"
        elif abs(correlation := _correlation(values[known], targets[known])) > _HIGHEST_CORRELATION:
            cause = f"correlates at {correlation:.3f} with '{target}'"
        else:
            continue
        raise InputError(
            f"{files}: column '{column}' {cause}, so it may be the target in another form; leave it out "
            f"with dataset.columns: ['!{column}'], or keep it with ['*', '{column}']"
        )


def _correlation(values: Array, targets: Array) -> float:
    if np.ptp(values) == 0 or np.ptp(targets) == 0:
        return 0.0
    values, targets = values - values.mean(), targets - targets.mean()
    return float(values @ targets / (np.linalg.norm(values) * np.linalg.norm(targets)))


def _codes_the_class(values: Array, classes: Array) -> bool:
    by_class = np.full(classes.max() + 1, np.nan)
    by_class[classes] = values
    if not np.array_equal(by_class[classes], values):
        return False
    codes = by_class[~np.isnan(by_class)]
    # The rows outside the largest class, beyond one a class, are the evidence that this is no accident.
    evidence = len(classes) - np.bincount(classes).max() - (len(codes) - 1)
    return len(np.unique(codes)) == len(codes) and evidence >= _FEWEST_ROWS
