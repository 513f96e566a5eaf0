"""An experiment: its data, its result rows and their runs, and the names that identify them."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from scatcli import __version__
from scatcli.arrays import Array, content_keys
from scatcli.config.resolve import dataset_spec
from scatcli.config.schema import Metric, Split
from scatcli.config.user import UserConfig, read_config
from scatcli.errors import InputError, import_extra
from scatcli.experiment.features.store import FeatureStore
from scatcli.experiment.plan.labels import check_classes, without_conflicts
from scatcli.experiment.plan.rows import Expansion, Row, set_options
from scatcli.experiment.plan.splits import Parts, Splitter
from scatcli.experiment.plan.units import Units
from scatcli.experiment.records import Records
from scatcli.modalities.base import Data, InputSpec, Modality
from scatcli.modalities.registry import every_key, likely_modality, modality_of
from scatcli.sources.dataset import Dataset, DatasetSpec
from scatcli.sources.registry import is_present, public_data
from scatcli.store import FEATURES_VERSION, RUNS_VERSION
from scatcli.store.documents import digest
from scatcli.store.folders import data_dir, results_dir

log = logging.getLogger(__name__)

_MOST_NAMED = 6  # classes

Reader: TypeAlias = Callable[[Modality, DatasetSpec], Dataset]


@dataclass(frozen=True)
class Run:
    """One model to train and test: a row, in one turn of one repeat."""

    row: Row
    splitter: Splitter
    repeat: int = 0
    turn: int = 0

    @property
    def seed(self) -> int:
        return self.splitter.seed(self.repeat, self.turn)

    @property
    def metric(self) -> Metric:
        return self.row.config.metric_for(self.splitter.dataset.task)

    @property
    def group(self) -> str | None:
        """The one that is held out."""
        return self.splitter.groups[self.turn] if self.splitter.split.by == "group" else None

    @property
    def identity(self) -> dict[str, Any]:
        """All that shapes the run, beside the data."""
        config = self.row.config
        return {
            "candidates": [
                [candidate.settings, candidate.recipe.as_tree()] for candidate in self.row.candidates
            ],
            # The number of repeats shapes none of them, so asking for more reuses those done.
            "split": config.split.model_dump(exclude={"repeats", "seed", "link_similar"}),
            "links": self.splitter.links_near_copies,
            "seed": self.seed,
            "turn": self.turn,
            "choice": [config.metric, config.average],
        }

    def parts(self, use_all: bool = False, needs_test: bool = False) -> Parts:
        parts = self.splitter.everything() if use_all else self.splitter.parts(self.repeat, self.turn)
        if needs_test and not len(parts.test):
            key = "train_per_class" if self.splitter.split.train_per_class else "train_size"
            raise InputError(
                f"no labelled sample is left to test on: lower split.{key}, or add samples "
                "(a class needs two distinct samples, of different subjects, to be tested)"
            )
        return parts


def _read_plainly(modality: Modality, spec: DatasetSpec) -> Dataset:
    return modality.read(spec, data_dir())


class Experiment:
    def __init__(
        self, user: UserConfig, device: str = "cpu", default_search: bool = True, read: Reader = _read_plainly
    ) -> None:
        self.user, self.name, self.device = user, user.name, device
        self.spec = dataset_spec(user.tree)
        self.modality = modality_of(self.spec)
        _without_data(user, self.modality)  # a mistake should not wait for a download or a long read
        self.data = self._surveyed(read(self.modality, self.spec))
        self.dataset, self.task = self.data.dataset, self.data.dataset.task
        self.store = FeatureStore(
            self.data, self.modality, self.input_spec(np.arange(len(self.dataset))), device
        )
        self._expansion = Expansion(user, self.modality, self.task, self.store, default_search)
        self.rows = self._expansion.rows
        for note in dict.fromkeys([*self.dataset.notes, *self._expansion.notes]):
            log.info("%s", note)

    @classmethod
    def open(
        cls, config: str, overrides: tuple[str, ...] = (), device: str = "cpu", default_search: bool = True
    ) -> "Experiment":
        """From a command's CONFIG and `--set` options."""
        return cls(read_config(config, overrides, every_key()), device, default_search)

    @property
    def metric(self) -> Metric:
        return self.rows[0].config.metric_for(self.task)

    @property
    def description(self) -> str:
        """What was read, so that a misreading shows before the wait."""
        text, targets = f"Read as {self.modality.name}: {len(self.dataset):,} samples", self.dataset.targets
        known = targets[self.dataset.labelled]
        if not len(known):
            return f"{text} without labels."
        if self.task == "regression":
            name = self.dataset.target_name or "a target"
            return f"{text}, with {name} from {known.min():g} to {known.max():g}."
        classes = np.unique(known)
        names = ", ".join(classes[:_MOST_NAMED]) + (", ..." if len(classes) > _MOST_NAMED else "")
        return f"{text} in {len(classes):,} {'class' if len(classes) == 1 else 'classes'} ({names})."

    @cached_property
    def records(self) -> Records:
        return Records(self.name, self.fingerprint)

    @cached_property
    def units(self) -> Units:
        return Units(self.data, self.records)

    @cached_property
    def runs(self) -> list[Run]:
        self._check_learnable()
        splitters = [self.splitter(row.config.split) for row in self.rows]
        return [
            Run(row, splitter, repeat, turn)
            for row, splitter in zip(self.rows, splitters, strict=True)
            for repeat in range(splitter.repeats)
            for turn in range(splitter.turns)
        ]

    def splitter(self, split: Split) -> Splitter:
        # A public data set has a published protocol. A restricted one is the user's own download.
        is_published = self.spec.name is not None and not public_data(self.spec.name).is_restricted
        return Splitter(
            self.units, split, not is_published if split.link_similar is None else split.link_similar
        )

    def input_spec(self, rows: Array) -> InputSpec:
        return self.modality.input_spec(self.data, rows, self.spec, self.user.searches_by_default)

    def first_run(self) -> Run:
        """For the commands that make one choice or one model."""
        if len(self.rows) > 1:
            raise self._needs_one_row()
        return self.runs[0]

    def scoring_run(self) -> Run:
        """For a saved model. Only the test part matters, so a sweep may stay if it leaves that alone."""
        self._check_labelled()
        first, *others = (Run(row, self.splitter(row.config.split)) for row in self.rows)
        if any(not np.array_equal(other.parts().test, first.parts().test) for other in others):
            raise self._needs_one_row()
        return replace(first, row=replace(first.row, settings={})) if others else first

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the samples and of all that is known about them."""
        data = self.dataset
        known = data.ids, data.targets, data.subjects, data.groups, data.official_test, data.trainable
        arrays = [
            self.data.survey.keys,
            *(np.zeros(0) if a is None else a for a in (*known, data.covariates)),
        ]
        return digest([content_keys(arrays).tobytes().hex(), data.samples.feature_names])

    @cached_property
    def resolved(self) -> dict[str, Any]:
        """The config with every default filled in. Running it gives the same experiment."""
        return self._expansion.printable()

    @cached_property
    def folder(self) -> Path:
        """Named by everything that shapes the results, so that a different run never lands in it."""
        settings = {
            name: value for name, value in self.resolved.items() if name not in ("cluster", "dataset")
        }
        rows = [
            [self.splitter(row.config.split).links_near_copies, [c.recipe.as_tree() for c in row.candidates]]
            for row in self.rows
        ]
        carried = [
            list(self.dataset.columns),
            content_keys(list(self.dataset.columns.values())).tobytes().hex(),
        ]
        identity = [settings, rows, self.fingerprint, carried, __version__, FEATURES_VERSION, RUNS_VERSION]
        return results_dir() / f"{self.name}-{digest(identity)[:10]}"

    def _surveyed(self, dataset: Dataset) -> Data:
        survey = self.modality.survey(dataset)
        if self.modality.COPIES_SHARE_LABELS and dataset.task == "classification" and self.spec.name is None:
            dataset = without_conflicts(dataset, survey.keys)
        return Data(dataset, survey)

    def _needs_one_row(self) -> InputError:
        options = set_options([row.settings for row in self.rows])
        return InputError(f"the sweep has {len(self.rows)} rows and this command takes one: add {options}")

    def _check_labelled(self) -> Array:
        """The mask of the rows that can be learned from, which must not be empty."""
        usable = self.splitter(self.rows[0].config.split).usable
        if not usable.any():
            raise InputError(f"no sample has a label: {self.modality.HOW_TO_LABEL}")
        return usable

    def _check_learnable(self) -> None:
        usable, test = self._check_labelled(), self.dataset.official_test
        if self.task == "classification":
            check_classes(self.dataset.targets[usable])
        if test is not None and any(row.config.split.by == "random" for row in self.rows):
            units = self.units.of_subjects
            if twins := (usable & ~test & np.isin(units, units[test])).sum():
                log.info(
                    "%d training sample(s) repeat a test sample or its subject, and are left out.", twins
                )
        for row in self.rows:
            for candidate in row.candidates:
                self._expansion.resolver.check_task(row.config, candidate.recipe)
                model = candidate.recipe.model_type
                if model.EXTRA:  # now, not after the rows before it have run
                    import_extra(model.EXTRA, model.EXTRA, f"model.kind: {model.KIND}")


def _without_data(user: UserConfig, modality: Modality) -> Expansion:
    return Expansion(user, modality, dataset_spec(user.tree).task or modality.USUAL_TASK)


def resolved_config(user: UserConfig) -> dict[str, Any]:
    """The config with every default filled in, as far as that takes no download."""
    spec = dataset_spec(user.tree)
    if is_present(spec.name, data_dir()) if spec.name else all(map(Path.exists, spec.paths)):
        return Experiment(user).resolved
    return _without_data(user, likely_modality(spec)).printable()
