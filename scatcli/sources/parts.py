"""The training, validation and test parts that a source may fix."""

import re

import numpy as np

from scatcli.arrays import Array

PART_NAMES = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}


def part_named(name: str) -> str:
    """One of train, val and test, or "" for any other name."""
    return next((part for part, names in PART_NAMES.items() if name.lower() in names), "")


def part_in_name(name: str) -> str:
    """The part that one of a name's words gives, as in `Training Set`, `seg_test` or `train2017`."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    return next(filter(None, (part_named(word.removesuffix("set")) for word in words)), "")


def official_test(parts: Array, targets: Array, notes: list[str], all_labelled: bool = False) -> Array | None:
    """Which samples to score, given each one's part. Says what it decided in `notes`."""
    labelled = ~np.isnan(targets) if targets.dtype.kind == "f" else targets != ""
    labelled |= all_labelled
    test, validation = parts == "test", parts == "val"
    if (test & labelled).any():
        if validation.any():
            notes.append("The validation part joins the training part, inside which settings are chosen.")
        return test
    if (validation & labelled).any():
        notes.append("There is no labelled test part, so the validation part is scored in its place.")
        return validation | test
    if test.any():
        notes.append("The test part has no labels, so splits are drawn from the training part.")
    return None
