"""The names that hint at a role, and whether such a grouping can keep samples together as subjects do."""

import re

import numpy as np

from scatcli.arrays import Array

# The usual names of a column, or of a field of `dataset.pattern`, in order of preference.
TARGET_NAMES = ("label", "class", "target", "category")
GROUP_NAMES = ("group", "site", "fold")
GROUPING_NAME = re.compile(r"groups?|(k|cv)?[ _-]?folds?([ _-]?id)?", re.IGNORECASE)

_FEWEST_UNITS = 5
_FEWEST_UNITS_PER_CLASS = 3  # one to train on, one to choose settings on, and one to test


def can_be_held_out(units: Array, targets: Array) -> bool:
    """Whether units repeat, and are so many that the usual class can be learnt with some held out."""
    names, codes = np.unique(units, return_inverse=True)
    if not _FEWEST_UNITS <= len(names) < len(units):
        return False
    if targets.dtype.kind == "f":
        return True
    labelled = targets != ""
    classes = np.unique(targets[labelled], return_inverse=True)[1]
    units_per_class = np.bincount(np.unique(classes * len(names) + codes[labelled]) // len(names))
    return bool(labelled.any() and np.median(units_per_class) >= _FEWEST_UNITS_PER_CLASS)


def own_where_unknown(subjects: Array, ids: Array) -> Array:
    """A sample with no subject is its own."""
    return np.where(subjects == "", ids, subjects)
