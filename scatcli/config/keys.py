"""Dotted keys: which exist, and how to set one in a config that is still plain YAML."""

import difflib
from copy import deepcopy
from functools import cache
from typing import Any, TypeAlias, get_args

from pydantic import BaseModel

from scatcli.config.schema import Config
from scatcli.errors import InputError

Tree: TypeAlias = dict[str, Any]  # only what the user set

# Two ways to say one thing: setting either drops the other.
RIVALS = {"split.train_size": "split.train_per_class", "split.train_per_class": "split.train_size"}


@cache
def sections() -> dict[str, dict[str | None, type[BaseModel]]]:
    """For each section, its schema by kind. A section with no kinds has the one entry None."""
    found: dict[str, dict[str | None, type[BaseModel]]] = {}
    for name, field in Config.model_fields.items():
        for schema in get_args(field.annotation) if field.discriminator else [field.annotation]:
            if isinstance(schema, type) and issubclass(schema, BaseModel):
                kind = get_args(schema.model_fields["kind"].annotation)[0] if field.discriminator else None
                found.setdefault(name, {})[kind] = schema
    return found


@cache
def all_keys() -> list[str]:
    inner = [
        f"{name}.{field}"
        for name, kinds in sections().items()
        for schema in kinds.values()
        for field in schema.model_fields
    ]
    return list(dict.fromkeys([*Config.model_fields, *inner]))


def check_key(dotted: str, where: str = "") -> None:
    if dotted in all_keys() or dotted.startswith("dataset.train_where."):
        return
    if ":" in dotted:
        raise InputError(f"{where}unknown key {dotted}: put a space after the colon")
    section, _, name = dotted.lower().rpartition(".")
    # The right name in the wrong case or section, or else a slip of the keyboard.
    same_name = sorted(
        (k for k in all_keys() if k.lower().rpartition(".")[2] == name),
        key=lambda k: not k.startswith(section),
    )
    siblings = {k.rpartition(".")[2]: k for k in all_keys() if k.rpartition(".")[0] == section}
    close = (
        same_name
        or [siblings[k] for k in difflib.get_close_matches(name, siblings)]
        or difflib.get_close_matches(dotted, all_keys(), cutoff=0.75)
    )
    hint = (
        f"did you mean {close[0]}?"
        if close
        else f"the keys here are {', '.join(siblings or Config.model_fields)}"
    )
    raise InputError(f"{where}unknown key {dotted}: {hint}")


def check_kind(dotted: str, value: Any, where: str = "") -> None:
    """A kind decides which other keys exist, so it is checked before them."""
    section, _, name = dotted.partition(".")
    if (
        name == "kind"
        and None not in sections()[section]
        and value not in (kinds := list(sections()[section]))
    ):
        raise InputError(f"{where}{dotted} must be one of {', '.join(map(str, kinds))}, not {value!r}")


def example_key(section: str) -> str:
    return next(iter(sections()[section][None].model_fields)) if None in sections()[section] else "kind"


def applies(dotted: str, tree: Tree) -> bool:
    """False for a key of another kind than the section's, such as `model.beta` for an SVM."""
    section, _, name = dotted.partition(".")
    schema = sections().get(section, {}).get(tree.get(section, {}).get("kind")) if name else None
    return schema is None or name.partition(".")[0] in schema.model_fields


def lookup(tree: Tree, dotted: str, default: Any = None) -> Any:
    node: Any = tree
    for name in dotted.split("."):
        if not isinstance(node, dict) or name not in node:
            return default
        node = node[name]
    return node


def assigned(tree: Tree, settings: dict[str, Any]) -> Tree:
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
            tree[parents[0]] = {k: value for k, value in node.items() if applies(f"{parents[0]}.{k}", tree)}
    return tree
