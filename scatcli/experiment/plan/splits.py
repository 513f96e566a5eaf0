"""Divides a data set into training, test and other rows, without parting a unit."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from scatcli.arrays import Array
from scatcli.config.schema import Split
from scatcli.errors import InputError
from scatcli.experiment.plan.units import Units
from scatcli.models.folds import draw, make_folds

_DEFAULT_SHARE = 0.8
_DEFAULT_REPEATS = 5


@dataclass(frozen=True)
class Parts:
    """Row numbers."""

    train: Array
    test: Array
    unlabelled: Array  # may shape a covariance; their labels, if any, are not used
    predicted: Array = field(default_factory=lambda: np.arange(0))  # outside `train_where`, and so not scored


class Splitter:
    """A repeat is one random split, or one round in which each group or fold is held out in turn."""

    def __init__(self, units: Units, split: Split, links_near_copies: bool) -> None:
        self.dataset, self.split = units.dataset, split
        self._units, self.links_near_copies = units, links_near_copies
        dataset = self.dataset
        self.trainable = np.ones(len(dataset), bool) if dataset.trainable is None else dataset.trainable
        self.usable = dataset.labelled & self.trainable
        self.strata = dataset.targets if dataset.task == "classification" else np.zeros(len(dataset))

    @property
    def units(self) -> Array:
        units = self._units
        return units.with_near_copies(self.split.by) if self.links_near_copies else units.of_subjects

    @property
    def repeats(self) -> int:
        split = self.split
        is_drawn = self.dataset.official_test is None or split.train_size or split.train_per_class
        return split.repeats or (_DEFAULT_REPEATS if split.by == "random" and is_drawn else 1)

    @cached_property
    def turns(self) -> int:
        """How many runs one repeat has."""
        if self.split.by == "folds":
            # A class's only unit is never held out, so there may be fewer folds than units.
            folds = make_folds(self.strata[self.usable], self.units[self.usable], self.split.folds, seed=0)
            return max(len(folds), 1)
        return len(self.groups) if self.split.by == "group" else 1

    @cached_property
    def groups(self) -> list[str]:
        """Those that are held out in turn."""
        if self.dataset.groups is None:
            raise InputError("split.by: group needs dataset.group, the column that names each row's site")
        groups = np.unique(self.dataset.groups[self.usable]).tolist()
        if len(groups) < 2:
            raise InputError(
                f"split.by: group needs two or more groups, and the labelled rows have {len(groups)}"
            )
        return groups

    def seed(self, repeat: int, turn: int) -> int:
        return self.split.seed + (repeat * self.turns + turn if self.split.by == "group" else repeat)

    def parts(self, repeat: int = 0, turn: int = 0) -> Parts:
        seed = self.seed(repeat, turn)
        held_out = self._held_out(seed, turn)
        if held_out is None:
            train = self._draw_training(self.usable, seed, _DEFAULT_SHARE, leaves_test=True)
            held_out = self.usable & ~self.linked(train)
            barred = self.linked(held_out)
        else:
            # A division that the user fixed stays as it is, whatever near copies lie across it.
            barred = _sharing(self._units.of_subjects, held_out)
            train = self._draw_training(self.usable & ~barred, seed, None, leaves_test=False)
        spare = ~self.dataset.labelled | bool(self.split.test_size)
        unlabelled = spare & self.trainable & ~train & ~barred
        predicted = ~self.trainable & ~_sharing(self._units.of_subjects, train)
        if self.split.by != "random":  # each is predicted once a repeat, by the model that held it out
            predicted &= held_out
        return Parts(*map(np.flatnonzero, (train, held_out & self.usable, unlabelled, predicted)))

    def everything(self) -> Parts:
        """Every labelled row trains."""
        return Parts(np.flatnonzero(self.usable), np.arange(0), np.flatnonzero(self.trainable & ~self.usable))

    def folds(self, parts: Parts, seed: int) -> list[Parts]:
        """Divisions of the training part. Where sites are held out for the test, they are here too."""
        rows, units, strata = parts.train, self.units, self.strata[parts.train]
        groups = self.dataset.groups
        if self.split.by == "group" and groups is not None and len(set(groups[rows])) > 1:
            units, strata = groups, np.zeros(len(rows))
        folds = []
        for train, held in make_folds(strata, units[rows], self.split.folds, seed):
            is_held = self.linked(np.isin(units, units[rows[held]]))
            train = rows[train][~is_held[rows[train]]]
            folds.append(Parts(train, rows[held], parts.unlabelled[~is_held[parts.unlabelled]]))
        folds = [fold for fold in folds if len(np.unique(self.dataset.targets[fold.train])) > 1]
        return folds[:1] if self.split.hold_out else folds

    def thinned(self, parts: Parts, size: int | None, seed: int, keep_rare: bool = False) -> Parts:
        """At most `size` training rows: the classes in proportion or, with `keep_rare`, equally."""
        if size is None or size >= len(parts.train):
            return parts
        strata, units = self.strata[parts.train], self._units.of_subjects[parts.train]
        drawn = draw(strata, units, size, seed, in_turn=keep_rare)
        # A class can lie wholly within large subjects that were passed over.
        firsts = np.unique(strata, return_index=True)[1]
        drawn[firsts[~np.isin(strata[firsts], strata[drawn])]] = True
        return replace(parts, train=parts.train[drawn])

    def linked(self, mask: Array) -> Array:
        """The rows of `mask`, and those that share a unit with one."""
        return _sharing(self.units, mask)

    def _held_out(self, seed: int, turn: int) -> Array | None:
        """None where the test part is whatever the training part leaves."""
        split = self.split
        if split.test_size and (split.by != "random" or self.dataset.official_test is not None):
            raise InputError(
                "split.test_size does not apply where the data or split.by fixes the test part: remove it"
            )
        if split.by == "group":
            groups = np.asarray(self.dataset.groups)
            # No model has seen a site without labelled training rows, so the first can predict it.
            return (groups == self.groups[turn]) | (~np.isin(groups, self.groups) & (turn == 0))
        if split.by == "folds":
            return self._fold_numbers(seed) == turn
        if split.test_size:
            size = _count(split.test_size, int(self.usable.sum()), "split.test_size")
            # Drawn as the complement, so that a class with one sample trains.
            others = self._draw(self.usable, int(self.usable.sum()) - size, seed, self.units)
            return self.linked(self.usable & ~self._evened(others, self.usable, seed))
        return self.dataset.official_test

    def _fold_numbers(self, seed: int) -> Array:
        """Each row's fold. Rows that cannot train are dealt out too, so that all are treated alike."""
        has_usable = self.linked(self.usable)
        numbers = np.full(len(self.dataset), -1)
        # A unit takes its stratum from its first row, so those with a label come first.
        labelled_first = np.concatenate(
            [np.flatnonzero(self.usable), np.flatnonzero(has_usable & ~self.usable)]
        )
        for rows, strata in (
            (labelled_first, self.strata),
            (np.flatnonzero(~has_usable), np.zeros_like(numbers)),
        ):
            for number, (_, held) in enumerate(make_folds(strata[rows], self.units[rows], self.turns, seed)):
                numbers[rows[held]] = number
        return np.where((numbers < 0) & ~has_usable, 0, numbers)

    def _draw_training(self, pool: Array, seed: int, default: float | None, leaves_test: bool) -> Array:
        """A small draw keeps its exact size and its variety, and the copies of what it took go untested.

        Where that would cost a class half of its test samples, whole sets of near copies are drawn.
        """
        train = self._draw_sized(pool, seed, default, self._units.of_subjects)
        if not leaves_test:
            return train
        left, testable = (self._class_sizes(pool & ~taken) for taken in (train, self.linked(train)))
        if 2 * train.sum() <= pool.sum() and (2 * testable >= left).all():
            return train
        train = self._draw_sized(pool, seed, default, self.units)
        return train if self.split.train_per_class else self._evened(train, pool, seed)

    def _evened(self, train: Array, pool: Array, seed: int) -> Array:
        """Whole units, or mere rounding, can leave a class little or nothing on one side of the split."""
        is_sized = self.split.train_size or self.split.test_size
        has_copies = (self.units != self._units.of_subjects).any()
        if is_sized and not (has_copies and (pool & ~train).any()):
            return train  # a size that the user set is kept exactly
        test = self._topped_up(pool & ~train, pool, seed)
        return self._topped_up(pool & ~test, pool, seed)

    def _topped_up(self, part: Array, pool: Array, seed: int) -> Array:
        """Each class of `part` takes units from the rest, until it has half its share or only one is left."""
        wanted = np.maximum(self._class_sizes(pool) * part.sum() // (2 * pool.sum()), 1)
        rest, random = pool & ~part, np.random.default_rng(seed)
        for number in np.flatnonzero(self._class_sizes(part) < wanted):
            members = pool & (self._class_numbers == number)
            units, counts = np.unique(self.units[members & rest], return_counts=True)
            lacking = wanted[number] - (members & ~rest).sum()
            # The smallest that is enough comes first, or else the largest.
            for place in np.lexsort((random.random(len(units)), np.abs(counts - lacking), counts < lacking)):
                if (members & ~rest).sum() >= wanted[number]:
                    break
                smaller = rest & (self.units != units[place])
                if self._class_sizes(smaller)[self._class_numbers[rest]].all():
                    rest = smaller
        return pool & ~rest

    @cached_property
    def _class_numbers(self) -> Array:
        return np.unique(self.strata, return_inverse=True)[1]

    def _class_sizes(self, mask: Array) -> Array:
        return np.bincount(self._class_numbers, mask)

    def _draw_sized(self, pool: Array, seed: int, default: float | None, units: Array) -> Array:
        split = self.split
        if split.train_per_class:
            train = np.zeros(len(pool), bool)
            for number, label in enumerate(np.unique(self.strata[pool]).tolist()):
                members = pool & (self.strata == label)
                if members.sum() < split.train_per_class:
                    raise InputError(
                        f"split.train_per_class is {split.train_per_class}, and class "
                        f"{label!r} has only {members.sum()}"
                    )
                train |= self._draw(members, split.train_per_class, seed << 20 | number, units)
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
        return self._draw(pool, max(count, classes), seed, units)

    def _draw(self, pool: Array, size: int, seed: int, units: Array) -> Array:
        drawn = np.zeros(len(pool), bool)
        drawn[pool] = draw(self.strata[pool], units[pool], size, seed)
        return drawn


def _sharing(units: Array, mask: Array) -> Array:
    return np.isin(units, units[mask])


def _count(size: int | float, total: int, name: str) -> int:
    if isinstance(size, int) and size > total:
        raise InputError(f"{name} is {size:,}, and there are only {total:,} labelled samples to draw from")
    return size if isinstance(size, int) else round(size * total)
