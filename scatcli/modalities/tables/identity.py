"""Hashes by which a table's rows are known again."""

import numpy as np

from scatcli.arrays import Array, content_keys, text_keys

_DISTINCTIVE_VALUES, _DISTINCTIVE_PRECISE_VALUES = 8, 4


def row_keys(values: Array, subjects: Array) -> Array:
    """Equal for copies of one sample. A row that others could share is told apart by its subject."""
    samples = np.where(np.isnan(values), np.nan, values)  # one bit pattern for NaN
    keys = content_keys(samples)
    if (plain := ~_is_distinctive(samples)).any():
        pairs = np.stack([keys[plain], text_keys(subjects[plain])], axis=1)
        keys[plain] = content_keys(pairs.view(np.uint8))
    return keys


def _is_distinctive(rows: Array) -> Array:
    """False where two subjects may well have the same row, as with a questionnaire's answers."""
    ordered = np.sort(rows, axis=1)
    distinct = 1 + (np.diff(ordered, axis=1) > 0).sum(axis=1)
    precise = (np.abs(rows - rows.round(2)) > 0).sum(axis=1)
    return (distinct >= _DISTINCTIVE_VALUES) | (precise >= _DISTINCTIVE_PRECISE_VALUES)
