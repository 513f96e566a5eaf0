"""An experiment: its data, its result rows and their runs, and the names that identify them."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scatcli import __version__
from scatcli.arrays import Array, content_keys
from scatcli.config.recipe import Recipe
from scatcli.config.resolve import check_task, dataset_spec
from scatcli.config.source import Source
from scatcli.errors import InputError, import_extra
from scatcli.experiment import FEATURES_VERSION, RUNS_VERSION
from scatcli.experiment.inputs import open_inputs
from scatcli.experiment.rows import Row, Unfolded, set_options
from scatcli.experiment.splits import Splitter
from scatcli.modalities.load import holds_table, load_dataset
from scatcli.sources.dataset import Table, Task
from scatcli.sources.registry import is_present
from scatcli.store.documents import digest
from scatcli.store.folders import data_dir, results_dir

if TYPE_CHECKING:
    from scatcli.experiment.pipeline import Pipeline

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    row: Row
    repeat: int

    @property
    def seed(self) -> int:
        return self.row.config.split.seed + self.repeat


class Experiment:
    def __init__(self, source: Source, device: str = "cpu", default_search: bool = True) -> None:
        self.source, self.name, self.device = source, source.name, device
        spec = dataset_spec(source.tree)
        self.is_table = holds_table(spec)
        _without_data(source, self.is_table)  # a mistake should not wait for a download or a long read
        self.dataset = load_dataset(spec, data_dir())
        self.task = self.dataset.task
        for note in self.dataset.notes:
            log.info("%s", note)
        self.inputs = open_inputs(self.dataset, device)
        self.splitter = Splitter(self.dataset, self.inputs.keys)
        self._unfolded = Unfolded(source, self.is_table, self.task, self.inputs, default_search)
        self.rows = self._unfolded.rows
        for note in dict.fromkeys(self._unfolded.notes):
            log.info("%s", note)

    @cached_property
    def runs(self) -> list[Run]:
        self._check_learnable()
        return [
            Run(row, repeat) for row in self.rows for repeat in range(self.splitter.repeats(row.config.split))
        ]

    def first_run(self) -> Run:
        """For the commands that make one choice or one model."""
        if len(self.rows) > 1:
            raise self._unpinned()
        return self.runs[0]

    def scoring_run(self) -> Run:
        """For a saved model. Only the test part matters, so a sweep may stay if it leaves that alone."""
        self._check_labelled()
        first, *others = self.rows
        if len({self.splitter.parts(row.config.split, 0).test.tobytes() for row in self.rows if others}) > 1:
            raise self._unpinned()
        return Run(replace(first, settings={}) if others else first, 0)

    def pipeline(self, recipe: Recipe) -> "Pipeline":
        from scatcli.experiment.pipeline import Pipeline  # loads scikit-learn, which a cached run can spare

        return Pipeline(recipe, self.task, self.is_table, self.device)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the samples and of all that is known about them."""
        data = self.dataset
        arrays = (
            self.inputs.keys,
            data.ids,
            data.targets,
            data.subjects,
            data.groups,
            data.official_test,
            data.trainable,
        )
        keys = content_keys(np.zeros(0) if array is None else array for array in arrays)
        return digest(
            [keys.tobytes().hex(), data.samples.columns if isinstance(data.samples, Table) else None]
        )

    @cached_property
    def resolved(self) -> dict[str, Any]:
        """The config with every default filled in. Running it gives the same experiment."""
        return self._unfolded.printable()

    @cached_property
    def folder(self) -> Path:
        """Named by everything that shapes the results, so that a different run never lands in it."""
        settings = {
            name: value for name, value in self.resolved.items() if name not in ("cluster", "dataset")
        }
        rows = [[candidate.config.recipe_keys() for candidate in row.candidates] for row in self.rows]
        identity = [settings, rows, self.fingerprint, __version__, FEATURES_VERSION, RUNS_VERSION]
        return results_dir() / f"{self.name}-{digest(identity)[:10]}"

    def _unpinned(self) -> InputError:
        options = set_options([row.settings for row in self.rows])
        return InputError(f"the sweep has {len(self.rows)} rows and this command takes one: add {options}")

    def _check_labelled(self) -> None:
        if not self.splitter.usable.any():
            mend = (
                "set dataset.target to the column to predict"
                if self.is_table
                else "put the images in one folder a class, or list them with labels in a CSV"
            )
            raise InputError(f"no sample has a label: {mend}")

    def _check_learnable(self) -> None:
        self._check_labelled()
        usable = self.splitter.usable
        if self.task == "classification":
            _check_classes(self.dataset.targets[usable])
        test = self.dataset.official_test
        if test is not None and (twins := (usable & ~test & self.splitter.linked(test)).sum()):
            log.info("%d training sample(s) repeat a test sample or its subject, and are left out.", twins)
        for row in self.rows:
            for candidate in row.candidates:
                check_task(candidate.config, self.task)
                if candidate.config.model.kind == "vnn":  # now, not after the rows before it have run
                    import_extra("torch", "torch", "model.kind: vnn")


def _check_classes(labels: Array) -> None:
    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) < 2:
        raise InputError(
            f"every labelled sample is of class {str(classes[0])!r}, and learning needs two classes"
        )
    if len(lone := classes[counts == 1]):
        names = ", ".join(lone[:10]) + ", ..." * (len(lone) > 10)
        log.warning("%d class(es) have one sample, too few both to learn and to test: %s", len(lone), names)


def _without_data(source: Source, is_table: bool) -> Unfolded:
    usual: Task = "regression" if is_table else "classification"
    return Unfolded(source, is_table, dataset_spec(source.tree).task or usual)


def resolved_config(source: Source) -> dict[str, Any]:
    """The config with every default filled in, as far as that takes no download."""
    spec = dataset_spec(source.tree)
    if is_present(spec.name, data_dir()) if spec.name else all(map(Path.exists, spec.paths)):
        return Experiment(source).resolved
    is_table = holds_table(spec) if spec.name else bool(spec.target or spec.columns or spec.id)
    return _without_data(source, is_table).printable()
