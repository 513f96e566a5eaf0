"""Unfolds a config's sweep into result rows, and each row's search into candidates."""

import json
import shlex
from dataclasses import dataclass
from typing import Any

from scatcli.config.blocks import check_total, combinations, pinned
from scatcli.config.keys import Tree, applies, assigned
from scatcli.config.recipe import TUNED_KEYS
from scatcli.config.resolve import implied, resolve, with_kinds
from scatcli.config.schema import Block, Config
from scatcli.config.source import Source
from scatcli.errors import InputError
from scatcli.experiment import defaults
from scatcli.experiment.inputs import ImageInputs, Inputs
from scatcli.sources.dataset import Task
from scatcli.store.documents import digest

_SHOWN_FIRST = ("title", "dataset", "split")
_DEPEND_ON_DATA = ("preprocess", "transform", "normalize", "model")


@dataclass(frozen=True)
class Candidate:
    settings: dict[str, Any]  # the searched keys
    config: Config


@dataclass(frozen=True)
class Row:
    settings: dict[str, Any]  # the swept keys
    config: Config
    candidates: list[Candidate]


class Unfolded:
    """Every row of a config, checked. With no `inputs`, it finds the mistakes that need no data."""

    def __init__(
        self,
        source: Source,
        is_table: bool,
        task: Task,
        inputs: Inputs | None = None,
        default_search: bool = True,
    ) -> None:
        self.is_table, self.task, self.inputs = is_table, task, inputs
        self.tree, self.notes = source.tree, list[str]()
        if source.automatic and isinstance(inputs, ImageInputs):
            self.tree = defaults.with_reduction(self.tree, inputs)
        self.searches_by_default = default_search and source.automatic and "search" not in self.tree
        self._skipped_any = False
        sweep = self.tree.get("sweep", [{}])
        check_total(sweep, self.tree.get("search", [{}]))
        rows: dict[str, Row] = {}
        for choice in combinations(sweep):
            tree, swept = self._with(self.tree, choice)
            rows.setdefault(digest(tree), Row(swept, self._resolve(tree), self._candidates(tree, swept)))
        self.rows = list(rows.values())
        self._note_idle_keys()

    def printable(self) -> dict[str, Any]:
        """The config with every default filled in. Running it gives the same rows and candidates."""
        config = self._resolve(self.tree)
        tree = config.model_dump(mode="json") | {"search": self._search(self.tree)}
        tree["dataset"] = config.dataset.model_dump(mode="json", exclude_none=True)
        tree["published"] = [entry.model_dump() for entry in config.published]
        sweeps_recipe = any(not key.startswith("split.") for row in self.rows for key in row.settings)
        if self.searches_by_default and (self.inputs is None or sweeps_recipe):
            # No one search describes every row, or the data that would settle it is not here yet.
            unsettled = set(_DEPEND_ON_DATA) - self.tree.keys()
            tree = {
                name: self.tree[name] if name in _DEPEND_ON_DATA else value
                for name, value in tree.items()
                if name not in unsettled
            } | {"search": "auto"}
        elif self._skipped_any:
            tree["search"] = [
                {key: [value] for key, value in candidate.settings.items()}
                for candidate in self.rows[0].candidates
            ]
        for name in ("search", "sweep"):
            if isinstance(tree[name], list) and len(tree[name]) == 1:
                tree[name] = tree[name][0]
        return {name: tree[name] for name in (*_SHOWN_FIRST, *tree)}

    def _resolve(self, tree: Tree) -> Config:
        return resolve(tree, self.is_table, self.task)

    def _search(self, tree: Tree) -> list[Block]:
        if self.searches_by_default and self.inputs is not None:
            return defaults.default_search(tree, self._resolve(tree), self.inputs, self.task)
        return tree.get("search", [{}])

    def _with(self, tree: Tree, choice: dict[str, Any]) -> tuple[Tree, dict[str, Any]]:
        """Set the keys that apply to the resulting kinds, and say which those were."""
        tree = assigned(tree, implied(choice) | {k: v for k, v in choice.items() if k.endswith(".kind")})
        kinds = with_kinds(tree, self.is_table, self.task)
        settings = {dotted: value for dotted, value in choice.items() if applies(dotted, kinds)}
        return assigned(tree, settings), settings

    def _candidates(self, row_tree: Tree, swept: dict[str, Any]) -> list[Candidate]:
        candidates: dict[str, Candidate] = {}
        refusals = []
        for choice in combinations(pinned(self._search(row_tree), swept), kept_whole=TUNED_KEYS):
            tree, settings = self._with(row_tree, choice)
            try:
                config = self._suited_to_images(tree)
            except InputError as refusal:
                if not self.searches_by_default:
                    raise
                refusals.append(refusal)  # our own suggestion clashes with a key that the user set
                continue
            searched = {dotted: value for dotted, value in settings.items() if dotted not in swept}
            candidates.setdefault(digest(config.recipe_keys()), Candidate(searched, config))
        if not candidates:
            raise refusals[0]
        if refusals:
            self._skip(len(refusals), f"that cannot run: {refusals[0]}")
        return self._affordable(list(candidates.values()))

    def _affordable(self, candidates: list[Candidate]) -> list[Candidate]:
        if not (self.searches_by_default and isinstance(self.inputs, ImageInputs)):
            return candidates
        narrow = [c for c in candidates if self.inputs.width(c.config) <= defaults.MAX_FEATURES]
        if 0 < len(narrow) < len(candidates):
            self._skip(len(candidates) - len(narrow), f"with over {defaults.MAX_FEATURES:,} features")
        return narrow or candidates

    def _skip(self, count: int, reason: str) -> None:
        self._skipped_any = True
        self.notes.append(f"Skipped {count} candidates {reason}.")

    def _suited_to_images(self, tree: Tree) -> Config:
        config, images = self._resolve(tree), self.inputs
        if not isinstance(images, ImageInputs):
            return config
        # A model that reduces large images also takes any other size; others insist on their own.
        if size := defaults.common_size(config, images, config.preprocess.max_side is not None):
            if [shape for shape, _, _ in images.distinct_shapes] != [size]:
                self.notes.append(
                    f"For grid pooling, images are resized to {size[0]}x{size[1]} (preprocess.size)."
                )
            config = self._resolve(assigned(tree, {"preprocess.size": list(size)}))
        images.check(config)
        return config

    def _note_idle_keys(self) -> None:
        used = {key for row in self.rows for key in row.settings}
        used |= {key for row in self.rows for candidate in row.candidates for key in candidate.settings}
        for name in ("search", "sweep"):
            for key in sorted({key for block in self.tree.get(name, []) for key in block} - used):
                self.notes.append(f"{name} passes over {key}, which belongs to another kind.")


def set_options(choices: list[dict[str, Any]]) -> str:
    """The `--set` options that pick the first of several choices."""
    first = choices[0]
    varying = [key for key in first if any(choice.get(key) != first[key] for choice in choices)]
    texts = {key: first[key] if isinstance(first[key], str) else json.dumps(first[key]) for key in varying}
    return " ".join(f"--set {shlex.quote(f'{key}={text}')}" for key, text in texts.items())
