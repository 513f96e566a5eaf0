"""Checks that a data set's labels can be learned from."""

import logging
from dataclasses import replace

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.sources.dataset import Dataset

log = logging.getLogger(__name__)

_MOST_NAMED = 10


def without_conflicts(dataset: Dataset, keys: Array) -> Dataset:
    """Identical samples with different labels lose them, unless that would empty most of a class."""
    rows = np.flatnonzero(dataset.labelled)
    classes, labels = np.unique(dataset.targets[rows], return_inverse=True)
    _, firsts, contents = np.unique(keys[rows], return_index=True, return_inverse=True)
    is_conflicting = np.isin(contents, contents[labels != labels[firsts][contents]])
    if not is_conflicting.any():
        return dataset
    shares = np.bincount(labels, is_conflicting) / np.bincount(labels)
    if shares.max() > 0.5 and is_conflicting.sum() > 2:
        copied = np.flatnonzero(shares == shares.max())[-1]
        twins = np.isin(contents, contents[labels == copied]) & (labels != copied)
        raise InputError(
            f"most samples of the class {str(classes[copied])!r} are also in "
            f"{_listed(classes[np.unique(labels[twins])])} "
            f"(such as {dataset.ids[rows[twins][0]]}), and a sample can have only one class: "
            "remove the folder or the rows that are copies"
        )
    dropped = rows[is_conflicting]
    if dataset.official_test is not None:  # a given test part stays as it is
        dropped = dropped[~dataset.official_test[dropped]]
    targets = dataset.targets.copy()
    targets[dropped] = ""
    note = (
        f"Left out {len(dropped)} identical sample(s) with different labels: {_listed(dataset.ids[dropped])}."
    )
    return replace(dataset, targets=targets, notes=[*dataset.notes, note])


def check_classes(labels: Array) -> None:
    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) < 2:
        raise InputError(
            f"every labelled sample is of class {str(classes[0])!r}, and learning needs two classes"
        )
    if len(lone := classes[counts == 1]):
        log.warning(
            "%d class(es) have one sample, too few both to learn and to test: %s", len(lone), _listed(lone)
        )


def _listed(names: Array) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (", ..." if len(names) > _MOST_NAMED else "")
