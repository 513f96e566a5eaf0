"""The kinds of data, and which of them a data set is."""

from importlib import import_module
from typing import Any

from scatcli.config.keys import Keys
from scatcli.errors import InputError
from scatcli.modalities.base import Modality
from scatcli.sources.dataset import DatasetSpec
from scatcli.sources.registry import public_data

# Each is a package here, whose `modality` module holds `MODALITY`. They are asked in this order whether
# they recognise a path. A list of files is also a table, so tables come last.
_BUILT_IN = ("volumes", "signals", "images", "tables")

MODALITIES: dict[str, Modality[Any]] = {
    name: import_module(f"scatcli.modalities.{name}.modality").MODALITY for name in _BUILT_IN
}


def register(modality: Modality[Any]) -> None:
    """Add a kind of data from outside this package. It is asked before the built-in ones."""
    others = {name: other for name, other in MODALITIES.items() if name != modality.name}
    MODALITIES.clear()
    MODALITIES.update({modality.name: modality} | others)


def every_key() -> Keys:
    """The config keys of all kinds of data together."""
    return Keys(modality.recipe_type for modality in MODALITIES.values())


def modality_named(kind: str) -> Modality[Any]:
    if kind not in MODALITIES:
        raise InputError(f"dataset.kind must be one of {', '.join(MODALITIES)}, not {kind!r}")
    return MODALITIES[kind]


def modality_of(spec: DatasetSpec) -> Modality[Any]:
    """Downloads nothing."""
    if spec.name is not None:
        kind = public_data(spec.name).kind
        if spec.kind not in (None, kind):
            raise InputError(f"{spec.name} holds {kind}, not {spec.kind}: remove dataset.kind")
        return MODALITIES[kind]
    if not spec.paths:
        raise InputError("the config names no data: set dataset.name or dataset.path")
    if absent := [path for path in spec.paths if not path.exists()]:
        raise InputError(f"{absent[0]} does not exist: check the path")
    if spec.kind is not None:
        return modality_named(spec.kind)
    # Where none recognises it, the image reader says what is wrong with it.
    return next((kind for kind in MODALITIES.values() if kind.recognises(spec)), MODALITIES["images"])


def likely_modality(spec: DatasetSpec) -> Modality[Any]:
    """The kind of data whose files are not here yet, judging by the keys alone."""
    if spec.name is not None:
        return modality_of(spec)
    return modality_named(spec.kind or ("tables" if spec.target or spec.columns or spec.id else "images"))
