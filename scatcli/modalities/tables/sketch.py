"""A form of a wide table's rows in which two scans of one person are close, and two people are not."""

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.principal import principal_axes

# With fewer columns, strangers are often as close as two measurements of one person.
_LEAST_COLUMNS = 4
_MOST_DIMENSIONS = 256
_ENOUGH_ROWS = 5000  # to estimate the directions
_FEWEST_VALUES = 5  # in a column that is a measurement, and not an answer or a code


def sketch_rows(values: Array) -> Array | None:
    """(rows, 1, dimensions), or None for a table that is too narrow to tell near copies."""
    sample = np.random.default_rng(0).permutation(len(values))[:_ENOUGH_ROWS]
    is_measured = (np.diff(np.sort(values[sample], axis=0), axis=0) > 0).sum(axis=0) + 1 >= _FEWEST_VALUES
    if is_measured.sum() < _LEAST_COLUMNS:
        return None
    measured = values[:, is_measured]
    standard = ((measured - np.nanmean(measured, axis=0)) / np.nanstd(measured, axis=0)).astype(np.float32)
    standard[np.isnan(standard)] = 0
    components = standard @ principal_axes(standard[sample], _MOST_DIMENSIONS).T
    # Halfway to equal variances: a few strong factors such as age would make strangers look alike,
    # and the weakest directions are mostly noise.
    components /= np.sqrt(components.std(axis=0))
    return components[:, None]
