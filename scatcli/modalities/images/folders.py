"""Folders of images, labelled by the subfolder that each is in."""

import unicodedata
from pathlib import Path

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.images.files import FileImages, as_text, scan_folder
from scatcli.modalities.images.parts import official_test, part_named
from scatcli.sources.dataset import Dataset


def read_folder(folder: Path) -> Dataset:
    """Class folders, with or without train/ and test/ above them. Images in neither are unlabelled."""
    names, notes = scan_folder(folder)
    if not names:
        raise InputError(f"{folder} holds no images: put them in one subfolder for each class")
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
            f"{unlabelled} image(s) are in no class folder, and so are unlabelled. "
            "If a table lists their labels, give that as dataset.path."
        )
    images = FileImages([folder / name for name in names])
    return Dataset(images, np.array(ids), classes, official_test=test, notes=notes)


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
