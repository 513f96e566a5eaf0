"""Folders of samples, labelled by the subfolders that each is in."""

import re
import unicodedata
from typing import TypeAlias

import numpy as np

from scatcli.arrays import Array
from scatcli.sources.dataset import Dataset, Samples
from scatcli.sources.parts import official_test, part_in_name, part_named
from scatcli.sources.related import can_be_held_out, own_where_unknown
from scatcli.sources.scanning import as_text

Trail: TypeAlias = list[str]  # the folders that lead to a file

_SUBJECT_FOLDER = re.compile(
    r"(patient|subject|subj|sub|participant|case|donor|mouse|rat|animal|specimen|slide|fold|batch|p|s)"
    r"[ _-]?\d+",
    re.IGNORECASE,
)
_CONTAINERS = ("images", "imgs", "data")


def label_by_folder(samples: Samples, names: list[str], notes: list[str]) -> Dataset:
    """Class folders, with or without train/ and test/ above them. Samples in neither are unlabelled."""
    ids = np.array([as_text(name) for name in names])
    # macOS stores accents decomposed, which would make two classes of one name.
    trails = _below_wrappers([unicodedata.normalize("NFC", name).split("/")[:-1] for name in ids.tolist()])
    parts, trails = _take_parts(trails)
    if _are_subjects_above_classes(trails):
        subjects, classes = _level(trails, 0), _level(trails, 1)
    else:
        classes = _level(trails, 0)
        subjects = _subjects_below_classes(trails, classes, parts)
    test = None
    if "train" in parts:
        classes = _spelt_as_in_training(classes, parts == "train")
        test = official_test(parts, classes, notes, samples.holds_labels)
    if has_subjects := bool((subjects != "").any()):
        notes.append(
            f"Subfolders such as {max(subjects.tolist())} are read as subjects, each kept on one side of "
            "every split. If their files are unrelated, give a list of them as dataset.path."
        )
    if unlabelled := int((classes == "").sum()):
        notes.append(
            f"{unlabelled} file(s) are in no class folder, and so are unlabelled. "
            "If a table lists their labels, give that as dataset.path, and if their names hold them, "
            "set dataset.pattern."
        )
    return Dataset(
        samples,
        ids,
        classes,
        subjects=own_where_unknown(subjects, ids) if has_subjects else None,
        official_test=test,
        notes=notes,
    )


def _level(trails: list[Trail], depth: int) -> Array:
    """Each file's folder at this depth, or "" if it lies higher."""
    return np.array([trail[depth] if depth < len(trail) else "" for trail in trails])


def _below_wrappers(trails: list[Trail]) -> list[Trail]:
    """Drop folders that only wrap the real layout, as an unpacked archive's does."""
    while all(len(trail) > 1 and trail[0] == trails[0][0] for trail in trails):
        trails = [trail[1:] for trail in trails]
    return trails


def _take_parts(trails: list[Trail]) -> tuple[Array, list[Trail]]:
    """Each file's part, and its trail without that folder. Parts lie above the classes, or just below."""
    # A name such as train_set is a part only where it holds class folders: train_station is a class.
    holders = {trail[0] for trail in trails if len(trail) > 1}
    has_training_classes = any(part_in_name(name) == "train" for name in holders)
    for depth, part_of in ((0, part_in_name if has_training_classes else part_named), (1, part_named)):
        folders = _level(trails, depth).tolist()
        named = {name: part_of(name) for name in set(folders)}
        found = set(named.values())
        if "train" not in found or not found & {"test", "val"}:
            continue
        remaining = [
            _below_containers(trail[:depth] + trail[depth + 1 :], name) if named[name] else trail[:depth]
            for trail, name in zip(trails, folders, strict=True)
        ]
        return np.array([named[name] for name in folders]), remaining
    return np.full(len(trails), ""), trails


def _below_containers(trail: Trail, part_folder: str) -> Trail:
    """train/train/cat and train/images/cat are train/cat."""
    return trail[1:] if len(trail) > 1 and trail[0].lower() in (part_folder.lower(), *_CONTAINERS) else trail


def _are_subjects_above_classes(trails: list[Trail]) -> bool:
    """As in patient1/benign. In subject1/session2, it is the subject that is to be recognised."""
    pairs = {tuple(trail[:2]) for trail in trails if trail}
    if not all(len(pair) == 2 and _SUBJECT_FOLDER.fullmatch(pair[0]) for pair in pairs):
        return False
    inner = {pair[1] for pair in pairs}
    are_takes = all(
        re.fullmatch(r"(ses|session|visit|take|run|day)[ _-]?\d+", name.lower()) for name in inner
    )
    return 1 < len(inner) <= len(pairs) / 2 and not are_takes


def _subjects_below_classes(trails: list[Trail], classes: Array, parts: Array) -> Array:
    """The highest level of subfolders that are many enough to be specimens or people; else all ""."""
    for depth in range(1, max(map(len, trails))):
        folders = _level(trails, depth)
        names = sorted(set(folders.tolist()) - {""})
        if 2 * (folders != "").sum() < len(folders):
            break
        # A name that recurs under several classes is one subject, as a patient with two kinds of tissue.
        # Where a series starts again in each class or part, as mouse1 to mouse3, they are different ones.
        is_series = len({name[:2] for name in names}) == 1 or all(name[-1].isdigit() for name in names)
        paths = np.array(["/".join(filter(None, row)) for row in zip(parts, classes, folders, strict=True)])
        choices = [folders, paths] if is_series else [folders]
        for subjects in [paths] if "train" in parts else choices:
            if can_be_held_out(subjects[folders != ""], classes[folders != ""]):
                return np.where(folders == "", "", subjects)
    return np.full(len(trails), "")


def _spelt_as_in_training(classes: Array, training: Array) -> Array:
    """test/Cat is the class of train/cat."""
    known = set(classes[training].tolist())
    spellings = {name.casefold(): name for name in sorted(known)}
    return np.array([name if name in known else spellings.get(name.casefold(), name) for name in classes])
