"""From a command's CONFIG and `--set` options to the keys that the user chose."""

import difflib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scatcli.config.choices import as_blocks, flattened, pinned
from scatcli.config.keys import RIVALS, Keys, Tree, lookup
from scatcli.config.schema import Choices
from scatcli.config.yaml_text import parse
from scatcli.errors import InputError
from scatcli.sources.registry import REGISTRY

BUNDLED = Path(__file__).parents[1] / "configs"
MAX_BYTES = 1_000_000
AUTO = "auto"  # as the value of `search`, or in its list


@dataclass(frozen=True)
class UserConfig:
    """Only what the user set, before any default is filled in."""

    name: str
    tree: Tree
    # A config that says nothing of the transform or the search leaves both to us.
    automatic: bool
    # The blocks beside `auto` in a list. The default search is tried with each of their combinations too.
    additions: list[Choices] = field(default_factory=list)

    @property
    def searches_by_default(self) -> bool:
        return self.automatic and "search" not in self.tree


def bundled_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def read_config(argument: str, overrides: tuple[str, ...], keys: Keys) -> UserConfig:
    path, bundled = Path(argument).expanduser(), bundled_configs()
    # A bare name means the bundled config even beside a folder of that name; `./name` is the folder.
    if argument in bundled or (path.suffix.lower() in (".yaml", ".yml") and not path.is_dir()):
        path = bundled.get(argument, path)
        tree = _read(path, keys)
    elif path.exists():
        tree = {"dataset": {"path": str(path.resolve())}}
    elif argument in REGISTRY:
        tree = {"dataset": {"name": argument}}
    else:
        close = difflib.get_close_matches(argument, [*bundled, *REGISTRY], n=1)
        hint = f"did you mean {close[0]}?" if close else "`scat config` lists the bundled ones"
        raise InputError(f"{argument} is neither a path nor a bundled config: {hint}")
    automatic = _names_default_search(tree) or ("transform" not in tree and "search" not in tree)
    tree = overridden(tree, overrides, keys)
    additions = []
    if _names_default_search(tree):
        additions = _blocks(tree)["search"]
        automatic, tree = True, {name: value for name, value in tree.items() if name != "search"}
    if not tree.get("dataset"):
        raise InputError(f"{path} names no data: add `dataset: {{path: ...}}` or `dataset: {{name: ...}}`")
    stem = path.resolve().stem if path.name in ("", "..") else path.stem  # a link keeps its own name
    name = re.sub(r"[^\w.-]+", "-", stem).strip("-.")[:60] or "experiment"
    return UserConfig(name, tree, automatic, additions)


def _names_default_search(tree: Tree) -> bool:
    return AUTO in tree.get("search", [])


def _read(path: Path, keys: Keys) -> Tree:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than a config can be ({MAX_BYTES:,} bytes)")
        parsed = parse(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if not isinstance(parsed, dict):
        raise InputError(f"{path} must hold keys and values, such as `dataset: {{name: digits}}`")
    settings: dict[str, Any] = {}
    for name, value in parsed.items():
        found = _settings(str(name), value, f"{path}: ", path.parent, keys)
        if twice := found.keys() & settings.keys():
            raise InputError(f"{path}: {twice.pop()} is given twice; keep one")
        settings |= found
    # Kinds are set first, so no key is dropped: here a stray one is a mistake to report.
    empty: Tree = {name: {} for name in parsed if name in keys.sections}
    if all(settings.get(rival) for rival in RIVALS):
        raise InputError(f"{path}: set {' or '.join(RIVALS)}, not both")
    return keys.assigned(empty, settings)


def _settings(dotted: str, value: Any, where: str, folder: Path, keys: Keys) -> dict[str, Any]:
    """Checked dotted keys, from one key that may be a whole section."""
    keys.check(dotted, where)
    if dotted == "search" and AUTO in (listed := value if isinstance(value, list) else [value]):
        additions = [block for block in listed if block != AUTO]
        return {dotted: [AUTO, *(as_blocks(dotted, additions, keys, where) if additions else [])]}
    if dotted in ("search", "sweep"):
        return {dotted: as_blocks(dotted, value, keys, where)}
    if dotted in keys.sections:
        if not isinstance(value, dict | None):
            raise InputError(
                f"{where}{dotted} must hold keys, as in `{dotted}: {{{keys.example(dotted)}: ...}}`"
            )
        inner = [
            _settings(name, item, where, folder, keys)
            for name, item in flattened({dotted: value or {}}).items()
        ]
        return {name: item for settings in inner for name, item in settings.items()}
    keys.check_kind(dotted, value, where)
    if dotted == "dataset.path" and value is not None:
        if isinstance(value, list):
            return {dotted: [_located(item, folder, where) for item in value]}
        return {dotted: _located(value, folder, where)}
    return {dotted: value}


def _located(path: Any, folder: Path, where: str) -> str:
    try:
        return str((folder / Path(str(path)).expanduser()).resolve())
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{where}dataset.path cannot be {path!r}: {error}") from error


def overridden(tree: Tree, overrides: tuple[str, ...], keys: Keys) -> Tree:
    """The tree with each `--set` option applied."""
    was_random = lookup(tree, "split.by", "random") == "random"
    if was_random and lookup(_applied({}, overrides, keys), "split.by", "random") != "random":
        # The file's number of random splits is not meant as so many rounds through every site or fold.
        tree = tree | {"split": tree.get("split", {}) | {"repeats": None}}
    return _applied(tree, overrides, keys)


def _applied(tree: Tree, overrides: tuple[str, ...], keys: Keys) -> Tree:
    for override in overrides:
        tree = _with_override(tree, override, keys)
    return tree


def _with_override(tree: Tree, override: str, keys: Keys) -> Tree:
    dotted, equals, text = (part.strip() for part in override.partition("="))
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, such as transform.J=3, not {override!r}")
    # To YAML, the bare pattern *_thickness would be an alias, and {label}_{take}.wav a mapping.
    is_pattern = text.startswith("*") or (dotted == "dataset.pattern" and text.startswith("{"))
    value = text if is_pattern else parse(text, f"--set {override}")
    name, _, inner = dotted.partition(".")
    if name in ("search", "sweep") and inner:
        blocks = [block | {inner: value} for block in _blocks(tree).get(name) or [{}]]
        dotted, value = name, _beside_auto(tree, name, blocks) if _blocks(tree).get(name) else blocks
    settings = _settings(dotted, value, "--set: ", Path.cwd(), keys)
    tree = keys.assigned(tree, settings)
    return tree | {
        name: _beside_auto(tree, name, pinned(blocks, settings)) for name, blocks in _blocks(tree).items()
    }


def _blocks(tree: Tree) -> dict[str, list[dict[str, Any]]]:
    return {name: [b for b in tree[name] if b != AUTO] for name in ("search", "sweep") if name in tree}


def _beside_auto(tree: Tree, name: str, blocks: list[Choices]) -> list[Any]:
    """New blocks for a search or sweep, with its `auto` if it has one."""
    return [AUTO, *blocks] if AUTO in tree[name] else blocks
