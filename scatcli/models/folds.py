"""Stratified draws and folds that never part a unit: a subject, or a set of identical samples."""

from typing import TypeAlias

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError

Fold: TypeAlias = tuple[Array | None, Array]  # training and validation samples; None trains on all others


def training_part(fold: Fold, count: int) -> Array:
    """The numbers of a fold's training samples, out of `count`."""
    train = np.delete(np.arange(count), fold[1]) if fold[0] is None else np.asarray(fold[0])
    if not len(train):
        raise InputError("a fold has no training samples: hold fewer out")
    return train


def rows_of(samples: Array, copies: int, count: int | None = None) -> Array:
    """The rows of the samples' first `count` copies, or of all, where each sample has `copies` in a run."""
    return (np.asarray(samples)[:, None] * copies + np.arange(count or copies)).ravel()


def _shuffled_units(strata: Array, units: Array, seed: int) -> tuple[Array, Array, Array]:
    """Each row's unit number; the units by stratum, shuffled within it; and their strata in that order."""
    _, first_rows, numbers = np.unique(units, return_index=True, return_inverse=True)
    unit_strata = np.unique(strata, return_inverse=True)[1][first_rows]
    # A stream of our own: simulated data drawn with the same seed must not line up with the split.
    random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0x5CA7,)))
    order = np.lexsort((random.random(len(first_rows)), unit_strata))
    return numbers, order, unit_strata[order]


def draw(strata: Array, units: Array, size: int, seed: int, in_turn: bool = False) -> Array:
    """A mask of `size` rows, or as near below as whole units allow.

    The strata are drawn in proportion or, `in_turn`, one unit from each for as long as it lasts.
    """
    numbers, order, sorted_strata = _shuffled_units(strata, units, seed)
    ranks = np.arange(len(order)) - np.searchsorted(sorted_strata, sorted_strata)
    # Spread each stratum evenly along one queue, with one unit of each at its head.
    places = np.where(ranks == 0, 0, (ranks + 0.5) / np.bincount(sorted_strata)[sorted_strata])
    places = ranks if in_turn else places
    sizes, taken = np.bincount(numbers).tolist(), np.zeros(len(order), bool)
    for place, unit in enumerate(order[np.argsort(places, kind="stable")].tolist()):
        if sizes[unit] <= size or place == 0:
            taken[unit] = True
            size -= sizes[unit]
    return taken[numbers]


def make_folds(strata: Array, units: Array, count: int, seed: int) -> list[tuple[Array, Array]]:
    """(training, validation) row numbers. A stratum's only unit is never held out."""
    numbers, order, sorted_strata = _shuffled_units(strata, units, seed)
    dealt = order[np.bincount(sorted_strata)[sorted_strata] > 1]
    unit_folds = np.full(len(order), -1)
    unit_folds[dealt] = np.arange(len(dealt)) % count
    folds = unit_folds[numbers]
    return [
        (np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for fold in range(min(count, len(dealt)))
    ]
