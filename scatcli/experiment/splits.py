"""Divides a data set into training, test and other rows, without parting a subject or identical samples."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scatcli.arrays import Array
from scatcli.config.schema import Split
from scatcli.errors import InputError
from scatcli.models.folds import draw, make_folds
from scatcli.sources.dataset import Dataset

_DEFAULT_SHARE = 0.8
_DEFAULT_REPEATS = 5


@dataclass(frozen=True)
class Parts:
    """Row numbers."""

    train: Array
    test: Array
    unlabelled: Array  # may shape a covariance; their labels, if any, are not used


class Splitter:
    def __init__(self, dataset: Dataset, keys: Array) -> None:
        self.dataset, self.keys = dataset, keys
        self.trainable = np.ones(len(dataset), bool) if dataset.trainable is None else dataset.trainable
        self.usable = dataset.labelled & self.trainable
        self.strata = dataset.targets if dataset.task == "classification" else np.zeros(len(dataset))

    @cached_property
    def units(self) -> Array:
        """A number for each row, shared by rows that a subject or identical content links."""
        contents = np.unique(self.keys, return_inverse=True)[1]
        if self.dataset.subjects is not None:
            from scipy.sparse import coo_array
            from scipy.sparse.csgraph import connected_components

            subjects = len(contents) + np.unique(self.dataset.subjects, return_inverse=True)[1]
            links = coo_array((np.ones(len(contents)), (contents, subjects)), shape=(2 * len(contents),) * 2)
            contents = connected_components(links, directed=False)[1][contents]
        # Numbered by first row, so that the splits do not change with the choice of columns.
        _, firsts, numbers = np.unique(contents, return_index=True, return_inverse=True)
        return firsts[numbers]

    def repeats(self, split: Split) -> int:
        if split.by == "group":
            return len(self.held_out_groups())
        is_fixed = self.dataset.official_test is not None and not (split.train_size or split.train_per_class)
        return split.repeats or (1 if is_fixed else _DEFAULT_REPEATS)

    def held_out_groups(self) -> list[str]:
        if self.dataset.groups is None:
            raise InputError("split.by: group needs dataset.group, the column that names each row's site")
        groups = np.unique(self.dataset.groups[self.usable]).tolist()
        if len(groups) < 2:
            raise InputError(
                f"split.by: group needs two or more groups, and the labelled rows have {len(groups)}"
            )
        return groups

    def parts(self, split: Split, repeat: int) -> Parts:
        seed, held_out = split.seed + repeat, self._held_out(split, repeat)
        if held_out is None:
            train = self._draw_training(self.usable, split, seed, _DEFAULT_SHARE)
            held_out = self.usable & ~self.linked(train)
        else:
            train = self._draw_training(self.usable & ~self.linked(held_out), split, seed, None)
        spare = ~self.dataset.labelled | bool(split.test_size)
        unlabelled = spare & self.trainable & ~train & ~self.linked(held_out)
        return Parts(*map(np.flatnonzero, (train, held_out & self.usable, unlabelled)))

    def everything(self) -> Parts:
        """Every labelled row trains."""
        return Parts(np.flatnonzero(self.usable), np.arange(0), np.flatnonzero(self.trainable & ~self.usable))

    def folds(self, parts: Parts, split: Split, seed: int) -> list[Parts]:
        """Divisions of the training part. Where sites are held out for the test, they are here too."""
        rows, units, strata = parts.train, self.units, self.strata[parts.train]
        groups = self.dataset.groups
        if split.by == "group" and groups is not None and len(set(groups[rows])) > 1:
            units, strata = groups, np.zeros(len(rows))
        folds = []
        for train, held in make_folds(strata, units[rows], split.folds, seed):
            is_held = self.linked(np.isin(units, units[rows[held]]))
            train = rows[train][~is_held[rows[train]]]
            folds.append(Parts(train, rows[held], parts.unlabelled[~is_held[parts.unlabelled]]))
        return [fold for fold in folds if len(np.unique(self.dataset.targets[fold.train])) > 1]

    def thinned(self, parts: Parts, size: int | None, seed: int) -> Parts:
        if size is None or size >= len(parts.train):
            return parts
        return replace(
            parts, train=parts.train[draw(self.strata[parts.train], self.units[parts.train], size, seed)]
        )

    def linked(self, mask: Array) -> Array:
        """The rows of `mask`, and those that share a subject or their content with one."""
        return np.isin(self.units, self.units[mask])

    def _held_out(self, split: Split, repeat: int) -> Array | None:
        if split.test_size and (split.by == "group" or self.dataset.official_test is not None):
            raise InputError(
                "split.test_size does not apply where the data or split.by fixes the test part: remove it"
            )
        if split.by == "group":
            return np.asarray(self.dataset.groups) == self.held_out_groups()[repeat]
        if split.test_size:
            size = _count(split.test_size, int(self.usable.sum()), "split.test_size")
            # Drawn as the complement, so that a class with one sample trains.
            return self.usable & ~self._draw(self.usable, int(self.usable.sum()) - size, split.seed + repeat)
        return self.dataset.official_test

    def _draw_training(self, pool: Array, split: Split, seed: int, default: float | None) -> Array:
        if split.train_per_class:
            train = np.zeros(len(pool), bool)
            for number, label in enumerate(np.unique(self.strata[pool]).tolist()):
                members = pool & (self.strata == label)
                if members.sum() < split.train_per_class:
                    raise InputError(
                        f"split.train_per_class is {split.train_per_class}, and class "
                        f"{label!r} has only {members.sum()}"
                    )
                train |= self._draw(members, split.train_per_class, seed << 20 | number)
            return train
        size = split.train_size or default
        if size is None:
            return pool
        # Beside a test_size, both fractions are of the same whole.
        count = _count(size, int((self.usable if split.test_size else pool).sum()), "split.train_size")
        if count > pool.sum() and isinstance(size, int):
            raise InputError(
                f"split.train_size is {count:,}, and only {pool.sum():,} samples are left to train on"
            )
        classes = len(np.unique(self.strata[pool]))
        if count < classes and split.train_size:
            raise InputError(f"split.train_size gives {count} sample(s) for {classes} classes: raise it")
        return self._draw(pool, max(count, classes), seed)

    def _draw(self, pool: Array, size: int, seed: int) -> Array:
        drawn = np.zeros(len(pool), bool)
        drawn[pool] = draw(self.strata[pool], self.units[pool], size, seed)
        return drawn


def _count(size: int | float, total: int, name: str) -> int:
    if isinstance(size, int) and size > total:
        raise InputError(f"{name} is {size:,}, and there are only {total:,} labelled samples to draw from")
    return size if isinstance(size, int) else round(size * total)
