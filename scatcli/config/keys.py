"""Dotted keys: which exist, and how to set one in a config that is still plain YAML."""

import difflib
from collections.abc import Iterable
from copy import deepcopy
from typing import Any, TypeAlias, get_args

from pydantic import BaseModel

from scatcli.config.recipe import Recipe
from scatcli.config.schema import Config
from scatcli.errors import InputError

Tree: TypeAlias = dict[str, Any]  # a config as nested dictionaries, with only what the user set

# Two ways to say one thing: setting either drops the other.
RIVALS = {"split.train_size": "split.train_per_class", "split.train_per_class": "split.train_size"}


def sections_of(schema: type[BaseModel]) -> dict[str, dict[str | None, type[BaseModel]]]:
    """For each section, its schema by kind. A section with no kinds has the one entry None."""
    found: dict[str, dict[str | None, type[BaseModel]]] = {}
    for name, field in schema.model_fields.items():
        for section in get_args(field.annotation) or [field.annotation]:
            if isinstance(section, type) and issubclass(section, BaseModel) and name != "published":
                kind = get_args(section.model_fields["kind"].annotation)[0] if field.discriminator else None
                found.setdefault(name, {})[kind] = section
    return found


class Keys:
    """The keys of a config whose recipe is of one of the given types."""

    def __init__(self, recipes: Iterable[type[Recipe]]) -> None:
        self.recipes = list(recipes)
        self.of_recipe = list(dict.fromkeys(name for recipe in self.recipes for name in recipe.model_fields))
        self.top_level = [*self.of_recipe, *Config.model_fields]
        self.sections: dict[str, dict[str | None, list[str]]] = {}  # the names in each, by kind
        schemas: list[type[BaseModel]] = [*self.recipes, Config]
        for schema in schemas:
            for section, kinds in sections_of(schema).items():
                for kind, fields in kinds.items():
                    names = self.sections.setdefault(section, {}).setdefault(kind, [])
                    names += [name for name in fields.model_fields if name not in names]
        inner = (
            f"{section}.{name}"
            for section, kinds in self.sections.items()
            for names in kinds.values()
            for name in names
        )
        self.all = list(dict.fromkeys([*self.top_level, *inner]))

    def check(self, dotted: str, where: str = "") -> None:
        if dotted in self.all or dotted.startswith(("dataset.train_where.", "dataset.window.")):
            return
        if ":" in dotted:
            raise InputError(f"{where}unknown key {dotted}: put a space after the colon")
        raise InputError(f"{where}unknown key {dotted}: {self._hint(dotted)}")

    def check_kind(self, dotted: str, value: Any, where: str = "") -> None:
        """A kind decides which other keys exist, so it is checked before them."""
        section, _, name = dotted.partition(".")
        kinds = list(self.sections[section]) if name == "kind" else [None]
        if None not in kinds and value not in kinds:
            raise InputError(f"{where}{dotted} must be one of {', '.join(map(str, kinds))}, not {value!r}")

    def example(self, section: str) -> str:
        """One of a section's keys, for a message."""
        return self.sections[section].get(None, ["kind"])[0]

    def applies(self, dotted: str, tree: Tree) -> bool:
        """False for a key of another kind than the section's, such as `model.beta` for an SVM."""
        section, _, name = dotted.partition(".")
        kinds = self.sections.get(section, {})
        if not name or None in kinds:
            return True
        names = kinds.get(tree.get(section, {}).get("kind", ""))
        return names is None or name.partition(".")[0] in names

    def assigned(self, tree: Tree, settings: dict[str, Any]) -> Tree:
        """A copy with the dotted keys set. A new kind or size drops the keys that only suited the old one."""
        tree = deepcopy(tree)
        for dotted in sorted(settings, key=lambda dotted: not dotted.endswith(".kind")):
            *parents, name = dotted.split(".", 2)
            node = tree
            for parent in parents:
                if not isinstance(node.get(parent), dict):
                    node[parent] = {}
                node = node[parent]
            if dotted in RIVALS and settings[dotted] is not None:
                node.pop(RIVALS[dotted].partition(".")[2], None)
            changes_kind = name == "kind" and node.get("kind") != settings[dotted]
            node[name] = deepcopy(settings[dotted])
            if changes_kind and isinstance(node[name], str):
                section = parents[0]
                tree[section] = {
                    k: value for k, value in node.items() if self.applies(f"{section}.{k}", tree)
                }
        return tree

    def _hint(self, dotted: str) -> str:
        section, _, name = dotted.lower().rpartition(".")
        # The right name in the wrong case or section, or else a slip of the keyboard.
        same_name = sorted(
            (k for k in self.all if k.lower().rpartition(".")[2] == name),
            key=lambda k: not k.startswith(section),
        )
        siblings = {k.rpartition(".")[2]: k for k in self.all if k.rpartition(".")[0] == section}
        close = (
            same_name
            or [siblings[k] for k in difflib.get_close_matches(name, siblings)]
            or difflib.get_close_matches(dotted, self.all, cutoff=0.75)
        )
        if close:
            return f"did you mean {close[0]}?"
        return f"the keys here are {', '.join(siblings or self.top_level)}"


def lookup(tree: Tree, dotted: str, default: Any = None) -> Any:
    node: Any = tree
    for name in dotted.split("."):
        if not isinstance(node, dict) or name not in node:
            return default
        node = node[name]
    return node
