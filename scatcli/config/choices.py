"""`search` and `sweep`: each is a block of dotted keys with their values, or a list of such blocks."""

import itertools
import math
from collections.abc import Collection
from typing import Any

from scatcli.config.keys import RIVALS, Keys
from scatcli.config.schema import Choices
from scatcli.errors import InputError

MAX_COMBINATIONS = 5_000
_ONLY_IN_SWEEPS = ("split", "average")


def as_blocks(name: str, value: Any, keys: Keys, where: str = "") -> list[Choices]:
    """Checked blocks in which every key is dotted and has a list."""
    allowed = [*keys.of_recipe, *(_ONLY_IN_SWEEPS if name == "sweep" else ())]
    blocks: list[Choices] = []
    for block in value if isinstance(value, list) else [value or {}]:
        if not isinstance(block, dict):
            raise InputError(f"{where}{name} must map keys to lists, as in {name}: {{transform.J: [2, 3]}}")
        blocks.append(
            {
                dotted: values if isinstance(values, list) else [values]
                for dotted, values in flattened(block).items()
            }
        )
        for dotted, values in blocks[-1].items():
            keys.check(dotted, f"{where}in {name}: ")
            if dotted.partition(".")[0] not in allowed:
                raise InputError(f"{where}{name} cannot vary {dotted}, only keys under {', '.join(allowed)}")
            if dotted in keys.sections:
                raise InputError(f"{where}{name} varies single keys, such as {dotted}.{keys.example(dotted)}")
            for item in values:
                keys.check_kind(dotted, item, f"{where}in {name}: ")
            if not values or any(isinstance(item, dict) for item in values):
                raise InputError(f"{where}in {name}: {dotted} needs a list of one or more plain values")
    return blocks or [{}]


def check_total(*factors: list[Choices]) -> None:
    """Refuse a sweep and a search that together could never finish, before listing their combinations."""
    count = math.prod(sum(math.prod(map(len, block.values())) for block in blocks) for blocks in factors)
    if count > MAX_COMBINATIONS:
        raise InputError(
            f"search and sweep give {count:,} combinations and the limit is {MAX_COMBINATIONS:,}: list fewer"
        )


def flattened(mapping: dict[Any, Any]) -> dict[str, Any]:
    """`{transform: {J: 3}}` as `{"transform.J": 3}`."""
    flat: dict[str, Any] = {}
    for name, value in mapping.items():
        flat |= (
            {f"{name}.{inner}": item for inner, item in value.items()}
            if isinstance(value, dict)
            else {str(name): value}
        )
    return flat


def pinned(blocks: list[Choices], settings: dict[str, Any]) -> list[Choices]:
    """Hold keys at one value. Pinning the key that blocks start with also selects among them."""
    for dotted, value in settings.items():
        others = [
            block for block in blocks if next(iter(block), None) == dotted and value not in block[dotted]
        ]
        blocks = [block for block in blocks if not any(block is other for other in others)] or blocks[:1]
        blocks = [block | {dotted: [value]} if dotted in block else block for block in blocks]
        if value is not None and dotted in RIVALS:
            blocks = [{k: values for k, values in block.items() if k != RIVALS[dotted]} for block in blocks]
    return blocks


def combinations(blocks: list[Choices], kept_whole: Collection[str] = ()) -> list[dict[str, Any]]:
    """Every choice of one value a key. The lists of `kept_whole` keys are passed on as they are."""
    choices = []
    for block in blocks:
        axes = [
            [values] if dotted in kept_whole and len(values) > 1 else values
            for dotted, values in block.items()
        ]
        choices += [dict(zip(block, values, strict=True)) for values in itertools.product(*axes)]
    return choices
