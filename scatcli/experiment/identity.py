"""Hashes by which a table's rows, and any data set's subjects, are known again."""

import numpy as np

from scatcli.arrays import Array, content_keys
from scatcli.sources.dataset import Dataset

_DISTINCTIVE_VALUES, _DISTINCTIVE_PRECISE_VALUES = 8, 4


def row_keys(values: Array, subjects: Array) -> Array:
    """Equal for copies of one sample. A row that others could share is told apart by its subject."""
    samples = np.where(np.isnan(values), np.nan, values)  # one bit pattern for NaN
    keys = content_keys(samples)
    if (plain := ~_is_distinctive(samples)).any():
        pairs = np.stack([keys[plain], _text_keys(subjects[plain])], axis=1)
        keys[plain] = content_keys(pairs.view(np.uint8))
    return keys


def subject_keys(dataset: Dataset, rows: Array) -> Array:
    """Hashes by which the rows' subjects can be known in another data set; none for mere row numbers."""
    return _text_keys(
        np.array([]) if dataset.subjects is None or dataset.numbered else dataset.subjects[rows]
    )


def _is_distinctive(rows: Array) -> Array:
    """False where two subjects may well have the same row, as with a questionnaire's answers."""
    ordered = np.sort(rows, axis=1)
    distinct = 1 + (np.diff(ordered, axis=1) > 0).sum(axis=1)
    precise = (np.abs(rows - rows.round(2)) > 0).sum(axis=1)
    return (distinct >= _DISTINCTIVE_VALUES) | (precise >= _DISTINCTIVE_PRECISE_VALUES)


def _text_keys(texts: Array) -> Array:
    return content_keys(np.frombuffer(text.casefold().encode(), np.uint8) for text in texts.tolist())
