"""Which samples must stay together. Such a set is a unit, and is named by its first row."""

import logging
from functools import cached_property

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.plan.near_copies import joined_units, near_copies
from scatcli.experiment.records import Records
from scatcli.modalities.base import Data

log = logging.getLogger(__name__)


class Units:
    def __init__(self, data: Data, records: Records) -> None:
        self.dataset, self.survey, self._records = data.dataset, data.survey, records
        self.notes: list[str] = []
        self._joined: dict[str, Array] = {}

    @cached_property
    def of_subjects(self) -> Array:
        """Each row's unit, shared by the rows of one subject and by identical samples."""
        contents = np.unique(self.survey.keys, return_inverse=True)[1]
        if self.dataset.subjects is not None:
            from scipy.sparse import coo_array
            from scipy.sparse.csgraph import connected_components

            subjects = len(contents) + np.unique(self.dataset.subjects, return_inverse=True)[1]
            links = coo_array((np.ones(len(contents)), (contents, subjects)), shape=(2 * len(contents),) * 2)
            contents = connected_components(links, directed=False)[1][contents]
        # Numbered by first row, so that the splits do not change with the choice of columns.
        _, firsts, numbers = np.unique(contents, return_index=True, return_inverse=True)
        return firsts[numbers]

    def with_near_copies(self, split_by: str) -> Array:
        """The same, with near copies joined."""
        if split_by not in self._joined:
            self._joined[split_by] = self._join(split_by)
        return self._joined[split_by]

    def _join(self, split_by: str) -> Array:
        """A given test part has no say in the links, unless folds or groups take its place."""
        dataset, pairs = self.dataset, self._pairs
        strata = dataset.targets if dataset.task == "classification" else dataset.labelled
        if dataset.official_test is not None and split_by == "random":
            self._count_crossing(dataset.official_test, "the given test part and the training part")
            pairs = pairs[~dataset.official_test[pairs].any(axis=1)]
            strata = np.where(dataset.official_test, -1, np.unique(strata, return_inverse=True)[1])
        elif dataset.groups is not None and split_by == "group":
            self._count_crossing(dataset.groups, "two groups")
        units = joined_units(self.of_subjects, pairs, np.unique(strata, return_inverse=True)[1])
        if len(grown := np.unique(units[units != self.of_subjects])):
            self._note(
                f"{np.isin(units, grown).sum():,} samples form {len(grown):,} sets of near copies. Each set "
                "stays on one side of every split (split.link_similar)."
            )
        return units

    @cached_property
    def _pairs(self) -> Array:
        """Near copies that are not of one subject already."""

        def find() -> Array:
            if self.survey.sketches is None:
                return np.empty((0, 2), int)
            test = self.dataset.official_test
            return near_copies(
                self.survey.sketches, np.ones(len(self.dataset), bool) if test is None else ~test
            )

        pairs = self._records.find_or_compute("copies", {}, find)
        return pairs[self.of_subjects[pairs[:, 0]] != self.of_subjects[pairs[:, 1]]]

    def _count_crossing(self, sides: Array, between: str) -> None:
        if crossing := np.sum(sides[self._pairs[:, 0]] != sides[self._pairs[:, 1]]):
            self._note(
                f"{crossing:,} pair(s) of near copies lie across {between}. That division is kept as it "
                "is given, so a score across it may be too good."
            )

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
            log.info("%s", note)
