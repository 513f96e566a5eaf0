"""Expands a config's sweep into result rows, and each row's search into candidates."""

import json
import shlex
from dataclasses import dataclass
from typing import Any

from scatcli.config.choices import as_blocks, check_total, combinations, flattened, pinned
from scatcli.config.keys import Tree
from scatcli.config.recipe import Recipe
from scatcli.config.resolve import Resolver
from scatcli.config.schema import Choices, Config
from scatcli.config.user import AUTO, UserConfig
from scatcli.errors import InputError
from scatcli.experiment.features.store import FeatureStore
from scatcli.modalities.base import Data, Modality
from scatcli.modalities.registry import every_key
from scatcli.models.parameters import MODELS
from scatcli.sources.dataset import Task
from scatcli.store.documents import digest

MAX_FEATURES = 50_000  # in a candidate of the default search

# A model scores a list of these itself, in one pass over the data.
_TUNED_KEYS = {f"model.{name}" for model in MODELS.values() for name in model.TUNED}
_PRINTED_FIRST = ("title", "dataset", "split", "preprocess", "augment")


@dataclass(frozen=True)
class Candidate:
    settings: dict[str, Any]  # the searched keys
    recipe: Recipe


@dataclass(frozen=True)
class Row:
    settings: dict[str, Any]  # the swept keys
    config: Config
    candidates: list[Candidate]

    @property
    def is_balanced(self) -> bool:
        return all(candidate.recipe.is_balanced for candidate in self.candidates)


class Expansion:
    """Every row of a config, checked. With no `store` of samples, it finds the mistakes that need none."""

    def __init__(
        self,
        user: UserConfig,
        modality: Modality,
        task: Task,
        store: FeatureStore | None = None,
        search: bool = True,
    ) -> None:
        """With `search` off, the default search is not applied."""
        self.modality, self.task, self.store = modality, task, store
        self.data = data = store.data if store else None
        self.resolver = Resolver(modality.recipe_type, every_key(), modality.name, task)
        self.tree, self.notes = user.tree, list[str]()
        if data is not None:
            found = modality.settings_from_data(self.tree, data, user.automatic, self.notes)
            self.tree = self.resolver.keys.assigned(self.tree, found)
        self.searches_by_default = search and user.searches_by_default
        if self.searches_by_default:
            self.tree = {"average": "auto"} | self.tree
        self._additions = user.additions
        self._skipped_any = False
        sweep = self.tree.get("sweep", [{}])
        check_total(sweep, self.tree.get("search", [{}, *self._additions]))
        rows: dict[str, Row] = {}
        for choice in combinations(sweep):
            tree, swept = self.resolver.with_choice(self.tree, choice)
            rows.setdefault(
                digest(tree), Row(swept, self.resolver.config(tree), self._candidates(tree, swept))
            )
        self.rows = list(rows.values())
        self._note_idle_keys()

    def printable(self) -> dict[str, Any]:
        """The config with every default filled in. Running it gives the same rows and candidates."""
        config, recipe = self.resolver.config(self.tree), self.resolver.recipe(self.tree).as_tree()
        tree = recipe | config.model_dump(mode="json") | {"search": self._search(self.tree)}
        tree["dataset"] = config.dataset.model_dump(mode="json", exclude_none=True)
        tree["published"] = [entry.model_dump() for entry in config.published]
        sweeps_recipe = any(not key.startswith("split.") for row in self.rows for key in row.settings)
        if self.searches_by_default and (self.data is None or sweeps_recipe):
            # No one search describes every row, or the data that would settle it is not here yet.
            chosen = {name: self.tree[name] for name in recipe if name in self.tree}
            tree = chosen | {name: tree[name] for name in Config.model_fields}
            tree["search"] = [AUTO, *self._additions]
        elif self._skipped_any:
            candidates = self.rows[0].candidates
            tree["search"] = [{key: [value] for key, value in c.settings.items()} for c in candidates]
        for name in ("search", "sweep"):
            if isinstance(tree[name], list) and len(tree[name]) == 1:
                tree[name] = tree[name][0]
        return {name: tree[name] for name in (*_PRINTED_FIRST, *tree) if name in tree}

    def _search(self, tree: Tree) -> list[Choices]:
        """The user's search, or else the default one for the keys that the user left open."""
        if not self.searches_by_default or self.data is None:
            return tree.get("search", [{}])
        blocks = self._default_search(tree, self.data)
        for choice in combinations(self._additions):
            varied, settings = self.resolver.with_choice(tree, choice)
            self._runnable(varied)  # the user asked for this, so it is not skipped if it cannot run
            own = {dotted: [value] for dotted, value in settings.items()}
            blocks += [own | block for block in self._default_search(varied, self.data)]
        return blocks

    def _default_search(self, tree: Tree, data: Data) -> list[Choices]:
        base, keys = self.resolver.recipe(tree), self.resolver.keys
        chosen = flattened({name: value for name, value in tree.items() if name in keys.of_recipe})
        if tree.get("model"):
            chosen["model.kind"] = base.model_type.KIND
        if chosen.keys() & {key for key in keys.all if key.startswith("transform.")}:
            chosen["transform.kind"] = base.transform.kind
        chosen |= self.modality.recipe_type.implied(chosen)
        blocks = as_blocks("search", self.modality.default_search(base, set(chosen), data, self.task), keys)
        if self.task == "classification" and tree.get("metric") != "error_percent":
            blocks = [block | {"model.class_weight": ["balanced"]} for block in blocks]
        return [{k: v for k, v in block.items() if k not in chosen} for block in pinned(blocks, chosen)]

    def _candidates(self, row_tree: Tree, swept: dict[str, Any]) -> list[Candidate]:
        candidates: dict[str, Candidate] = {}
        refusals = []
        for choice in combinations(pinned(self._search(row_tree), swept), kept_whole=_TUNED_KEYS):
            tree, settings = self.resolver.with_choice(row_tree, choice)
            try:
                recipe = self._runnable(tree)
            except InputError as refusal:
                if not self.searches_by_default:
                    raise
                refusals.append(refusal)  # our own suggestion clashes with a key that the user set
                continue
            searched = {dotted: value for dotted, value in settings.items() if dotted not in swept}
            candidates.setdefault(digest(recipe.as_tree()), Candidate(searched, recipe))
        if not candidates:
            raise refusals[0]
        if refusals:
            self._skip(len(refusals), f"that cannot run: {refusals[0]}")
        return self._affordable(list(candidates.values()))

    def _affordable(self, candidates: list[Candidate]) -> list[Candidate]:
        if not (self.searches_by_default and self.store):
            return candidates
        narrow = [
            c
            for c in candidates
            if self.store.width(self.store.encoding(c.recipe).encoders()) <= MAX_FEATURES
        ]
        if 0 < len(narrow) < len(candidates):
            self._skip(len(candidates) - len(narrow), f"with over {MAX_FEATURES:,} features")
        return narrow or candidates

    def _skip(self, count: int, reason: str) -> None:
        self._skipped_any = True
        self.notes.append(f"Skipped {count} candidates {reason}.")

    def _runnable(self, tree: Tree) -> Recipe:
        recipe = self.resolver.recipe(tree)
        if self.data is None:
            return recipe
        if needed := self.modality.settings_to_run(recipe, self.data, self.notes):
            recipe = self.resolver.recipe(self.resolver.keys.assigned(tree, needed))
        self.modality.check(recipe, self.data)
        return recipe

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
