"""Folders of samples, labelled by the subfolder that each is in."""

import unicodedata

import numpy as np

from scatcli.arrays import Array
from scatcli.sources.dataset import Dataset, Samples
from scatcli.sources.parts import official_test, part_named
from scatcli.sources.scanning import as_text


def label_by_folder(samples: Samples, names: list[str], notes: list[str]) -> Dataset:
    """Class folders, with or without train/ and test/ above them. Samples in neither are unlabelled."""
    ids = [as_text(name) for name in names]
    # macOS stores accents decomposed, which would make two classes of one name.
    trails = _below_wrappers([unicodedata.normalize("NFC", name).split("/")[:-1] for name in ids])

    parts = np.array([part_named(trail[0]) if trail else "" for trail in trails])
    test = None
    if "train" in parts and ("test" in parts or "val" in parts):
        classes = np.array(
            [_first(trail[1:]) if part else "" for trail, part in zip(trails, parts, strict=True)]
        )
        classes = _spelt_as_in_training(classes, parts == "train")
        test = official_test(parts, classes, notes)
    else:
        classes = np.array([_first(trail) for trail in trails])

    if unlabelled := int((classes == "").sum()):
        notes.append(
            f"{unlabelled} file(s) are in no class folder, and so are unlabelled. "
            "If a table lists their labels, give that as dataset.path."
        )
    return Dataset(samples, np.array(ids), classes, official_test=test, notes=notes)


def _first(trail: list[str]) -> str:
    return trail[0] if trail else ""


def _below_wrappers(trails: list[list[str]]) -> list[list[str]]:
    """Drop folders that only wrap the real layout, as an unpacked archive's does."""
    while len({_first(trail) for trail in trails}) == 1 and all(len(trail) > 1 for trail in trails):
        trails = [trail[1:] for trail in trails]
    return trails


def _spelt_as_in_training(classes: Array, training: Array) -> Array:
    """test/Cat is the class of train/cat."""
    known = set(classes[training].tolist())
    spellings = {name.casefold(): name for name in sorted(known)}
    return np.array([name if name in known else spellings.get(name.casefold(), name) for name in classes])
