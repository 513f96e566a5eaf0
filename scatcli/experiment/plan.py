"""An experiment: its data, its result rows, and each row's candidates and runs."""

import json
import logging
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from scatcli import __version__
from scatcli.arrays import content_keys
from scatcli.config.blocks import combinations, pinned
from scatcli.config.keys import Tree, applies, assigned, lookup
from scatcli.config.recipe import TUNED_KEYS, Recipe
from scatcli.config.resolve import check_task, dataset_spec, resolve, with_kinds
from scatcli.config.schema import Block, Config
from scatcli.config.source import Source
from scatcli.datasets.dataset import Table
from scatcli.datasets.load import holds_table, load_dataset
from scatcli.datasets.registry import is_present
from scatcli.errors import InputError
from scatcli.experiment import FEATURES_VERSION, RUNS_VERSION, defaults
from scatcli.experiment.inputs import ImageInputs, open_inputs
from scatcli.experiment.pipeline import Pipeline
from scatcli.experiment.splits import Splitter
from scatcli.store.documents import digest
from scatcli.store.folders import data_dir, results_dir

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    settings: dict[str, Any]  # the searched keys
    config: Config


@dataclass(frozen=True)
class Row:
    settings: dict[str, Any]  # the swept keys
    config: Config
    candidates: list[Candidate]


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
        _check_before_loading(source, self.is_table)
        self.dataset = load_dataset(spec, data_dir())
        self.task = self.dataset.task
        self._note = cache(log.info)  # says each thing once
        for note in self.dataset.notes:
            self._note("%s", note)
        self.inputs = open_inputs(self.dataset, device)
        self.splitter = Splitter(self.dataset, self.inputs.keys)

        tree = source.tree
        if source.automatic and isinstance(self.inputs, ImageInputs):
            tree = defaults.with_reduction(tree, self.inputs)
        self._searches_by_default = default_search and source.automatic and "search" not in tree
        self._tree = tree
        self.rows = self._rows()

    @cached_property
    def runs(self) -> list[Run]:
        self._check_labels()
        return [
            Run(row, repeat) for row in self.rows for repeat in range(self.splitter.repeats(row.config.split))
        ]

    def first_run(self) -> Run:
        """For the commands that make one choice or one model."""
        if len(self.rows) > 1:
            raise InputError(
                f"the sweep has {len(self.rows)} rows and this command takes one: add "
                f"{set_options([row.settings for row in self.rows])}"
            )
        return self.runs[0]

    def pipeline(self, recipe: Recipe) -> Pipeline:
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
        return _printable(self._resolve(self._tree), self._search(self._tree))

    @cached_property
    def folder(self) -> Path:
        """Named by everything that shapes the results, so that a different run never lands in it."""
        settings = {
            name: value for name, value in self.resolved.items() if name not in ("cluster", "dataset")
        }
        rows = [[candidate.config.recipe_keys() for candidate in row.candidates] for row in self.rows]
        identity = [settings, rows, self.fingerprint, __version__, FEATURES_VERSION, RUNS_VERSION]
        return results_dir() / f"{self.name}-{digest(identity)[:10]}"

    def _resolve(self, tree: Tree) -> Config:
        return resolve(tree, self.is_table, self.task)

    def _search(self, tree: Tree) -> list[Block]:
        if self._searches_by_default:
            return defaults.default_search(tree, self._resolve(tree), self.inputs, self.task)
        return tree.get("search", [{}])

    def _with(self, tree: Tree, settings: dict[str, Any]) -> tuple[Tree, dict[str, Any]]:
        """Set the keys that apply to the resulting kinds, and say which those were."""
        kinds = with_kinds(
            assigned(tree, {k: v for k, v in settings.items() if k.endswith(".kind")}),
            self.is_table,
            self.task,
        )
        settings = {dotted: value for dotted, value in settings.items() if applies(dotted, kinds)}
        return assigned(tree, settings), settings

    def _rows(self) -> list[Row]:
        rows: dict[str, Row] = {}
        for choice in combinations(self._tree.get("sweep", [{}])):
            tree, settings = self._with(self._tree, choice)
            row = Row(
                settings,
                self._resolve(tree),
                self._candidates(tree, pinned(self._search(tree), settings), settings),
            )
            rows.setdefault(digest(tree), row)
        return list(rows.values())

    def _candidates(self, row_tree: Tree, search: list[Block], swept: dict[str, Any]) -> list[Candidate]:
        candidates: dict[str, Candidate] = {}
        for choice in combinations(search, kept_whole=TUNED_KEYS):
            tree, settings = self._with(row_tree, choice)
            config = self._fitted_to_images(tree, self._resolve(tree))
            candidate = Candidate(
                {dotted: value for dotted, value in settings.items() if dotted not in swept}, config
            )
            candidates.setdefault(digest(config.recipe_keys()), candidate)
        found = list(candidates.values())
        if self._searches_by_default and not self.is_table:
            narrow = [c for c in found if self.inputs.width(c.config) <= defaults.MAX_FEATURES]
            if 0 < len(narrow) < len(found):
                self._note(
                    "Skipped %d candidates with over %s features.",
                    len(found) - len(narrow),
                    f"{defaults.MAX_FEATURES:,}",
                )
            return narrow or found
        return found

    def _fitted_to_images(self, tree: Tree, config: Config) -> Config:
        if isinstance(self.inputs, ImageInputs):
            if size := defaults.common_size(config, self.inputs, self.source.automatic):
                if [shape for shape, _, _ in self.inputs.distinct_shapes] != [size]:
                    self._note("For grid pooling, images are resized to %dx%d (preprocess.size).", *size)
                config = self._resolve(assigned(tree, {"preprocess.size": list(size)}))
            self.inputs.check(config)
        return config

    def _check_labels(self) -> None:
        usable = self.splitter.usable
        if not usable.any():
            mend = (
                "set dataset.target to the column to predict"
                if self.is_table
                else "put the images in one folder a class, or list them with labels in a CSV"
            )
            raise InputError(f"no sample has a label: {mend}")
        if self.task == "classification" and len(classes := np.unique(self.dataset.targets[usable])) < 2:
            raise InputError(
                f"every labelled sample is of class {str(classes[0])!r}, and learning needs two classes"
            )
        for row in self.rows:
            for candidate in row.candidates:
                check_task(candidate.config, self.task)


def _check_before_loading(source: Source, is_table: bool) -> Config:
    """Find the mistakes that need no data, before a download or a long read."""
    spec = dataset_spec(source.tree)
    likely = spec.task or ("regression" if is_table else "classification")
    # The default model depends on the task, which may yet turn out otherwise.
    is_affine = "kind" not in source.tree.get("model", {}) and bool(
        {"beta", "max_dimension"} & source.tree.get("model", {}).keys()
    )
    task = "classification" if is_affine else "regression" if lookup(source.tree, "model.alpha") else likely
    return resolve(source.tree, is_table, task)


def resolved_config(source: Source) -> dict[str, Any]:
    """The config with every default filled in. Data is read only if it is at hand and a default needs it."""
    spec = dataset_spec(source.tree)
    is_at_hand = is_present(spec.name, data_dir()) if spec.name else all(map(Path.exists, spec.paths))
    if is_at_hand and (source.automatic or not spec.name):
        return Experiment(source).resolved
    is_table = holds_table(spec) if spec.name else bool(spec.target or spec.columns or spec.id)
    return _printable(_check_before_loading(source, is_table), source.tree.get("search", [{}]))


def _printable(config: Config, search: list[Block]) -> dict[str, Any]:
    tree = config.model_dump(mode="json") | {"search": search}
    tree["dataset"] = config.dataset.model_dump(mode="json", exclude_none=True)
    tree["published"] = [entry.model_dump() for entry in config.published]
    for name in ("search", "sweep"):
        if isinstance(tree[name], list) and len(tree[name]) == 1:
            tree[name] = tree[name][0]
    return {name: tree[name] for name in ("title", "dataset", "split", *tree)}


def set_options(choices: list[dict[str, Any]]) -> str:
    """The `--set` options that pick the first of several choices."""
    varying = [
        key
        for key in dict.fromkeys(k for choice in choices for k in choice)
        if len({repr(choice.get(key)) for choice in choices}) > 1
    ]
    values = {key: choices[0][key] for key in varying if key in choices[0]}
    return " ".join(
        f"--set {key}={json.dumps(value, separators=(',', ':')).strip(chr(34))}"
        for key, value in values.items()
    )
