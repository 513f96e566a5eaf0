"""Data sets in array files: which arrays are the images, the labels and the parts."""

import re
from pathlib import Path

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.images.arrayfiles import Openers, open_arrays
from scatcli.modalities.images.parts import PART_NAMES, official_test, part_named
from scatcli.modalities.images.pixels import reading
from scatcli.modalities.images.stacks import StackedImages
from scatcli.sources.dataset import Dataset, DatasetSpec, Task

_IMAGE_NAMES = ("images", "image", "imgs", "x", "data", "arr_0")
_LABEL_NAMES = ("labels", "label", "y", "targets", "target", "arr_1")


class _ArrayFile:
    """A file's arrays, by role and part: x_train, train_x and train/x are all x of the part train."""

    def __init__(self, path: Path, arrays: Openers) -> None:
        self.path, self.arrays = path, arrays
        self._names = {_role_and_part(name): name for name in arrays}
        self._stacks = {part: name for part in ("", *PART_NAMES) if (name := self._find(_IMAGE_NAMES, part))}
        if not self._stacks and len(arrays) == 1:
            self._stacks = {"": next(iter(arrays))}
        if not self._stacks or ("" in self._stacks and len(self._stacks) > 1):
            raise self._lacks("one clear set of images, named images, X, or x_train and x_test")
        self._used = set(self._stacks.values())
        stacks = {f"{name} in {path}": arrays[name]() for name in self._stacks.values()}
        self.images = StackedImages(stacks)
        self._counts = {
            part: stack.shape[0] for part, stack in zip(self._stacks, stacks.values(), strict=True)
        }

    def parts(self) -> Array:
        return np.repeat(list(self._counts), list(self._counts.values()))

    def unused(self) -> list[str]:
        return [name for name in self.arrays if name not in self._used]

    def column(self, chosen: str | None, defaults: tuple[str, ...]) -> Array | None:
        """One value per image as text, "" where missing, from the chosen array or else a default one."""
        roles = (_role_and_part(chosen)[0],) if chosen else defaults
        names = {part: self._find(roles, part) for part in self._counts}
        if not any(names.values()):
            if chosen:
                raise self._lacks(f"an array named {chosen}")
            return None
        return np.concatenate(
            [
                self._cells(name, self._counts[part]) if name else np.full(self._counts[part], "")
                for part, name in names.items()
            ]
        )

    def _cells(self, name: str, count: int) -> Array:
        self._used.add(name)
        stack = self.arrays[name]()
        with reading(f"{name} in {self.path}"):
            values = np.squeeze(stack[:]) if count > 1 else stack[:].reshape(-1)
            if values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
                values = values.argmax(axis=1)  # one-hot
            if values.shape != (count,):
                raise InputError(
                    f"{name} in {self.path} has shape {stack.shape}: it needs {count} values, one an image"
                )
            distinct, codes = np.unique(values, return_inverse=True)
            return np.array([_as_cell(value) for value in distinct.tolist()])[codes]

    def _find(self, roles: tuple[str, ...], part: str) -> str | None:
        return next((self._names[role, part] for role in roles if (role, part) in self._names), None)

    def _lacks(self, wanted: str) -> InputError:
        return InputError(f"{self.path} needs {wanted}; it holds {', '.join(self.arrays) or 'nothing'}")


def read_array_images(path: Path) -> StackedImages:
    return _ArrayFile(path, open_arrays(path)).images


def read_array_set(path: Path, spec: DatasetSpec, labels_path: Path | None = None) -> Dataset:
    """The images in an array file, with the labels in it or in a second file."""
    arrays = open_arrays(path)
    if labels_path:
        labels = open_arrays(labels_path)
        arrays |= {"labels": labels.popitem()[1]} if len(labels) == 1 else labels
    file = _ArrayFile(path, arrays)
    notes = list(file.images.notes)
    cells = file.column(spec.target, _LABEL_NAMES)
    if cells is None:
        notes.append(f"{path} has no array named labels or y, so its images are unlabelled.")
        cells = np.full(len(file.images), "")
    targets = _targets(cells, spec, notes)
    subjects = file.column(spec.subject, ("subjects", "subject"))
    groups = file.column(spec.group, ("groups", "group"))
    if unused := file.unused():
        notes.append(f"Passed over these arrays in {path}: {', '.join(unused)}.")
    ids = file.images.ids()
    return Dataset(
        file.images,
        ids,
        targets,
        subjects=None if subjects is None else np.where(subjects == "", np.char.add("image ", ids), subjects),
        groups=groups,
        official_test=official_test(file.parts(), targets, notes),
        notes=notes,
    )


def _role_and_part(name: str) -> tuple[str, str]:
    words = re.split(r"[/_-]", name.lower())
    part = next(filter(None, map(part_named, words)), "")
    return "_".join(word for word in words if not part_named(word)), part


def _as_cell(value: object) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(value).removesuffix(".0")
    return (value.decode() if isinstance(value, bytes) else str(value)).strip()


def _targets(cells: Array, spec: DatasetSpec, notes: list[str]) -> Array:
    name = spec.target or "labels"
    if (spec.task or _infer_task(name, np.unique(cells[cells != ""]).tolist())) == "classification":
        return cells
    try:
        numbers = np.where(cells == "", "nan", cells).astype(np.float64)
    except ValueError as error:
        raise InputError(
            f"the {name} array is not numbers ({error}): set dataset.task=classification"
        ) from error
    if np.isinf(numbers).any():
        raise InputError(f"the {name} array has an infinite value: use NaN for a missing one")
    if not spec.task:
        notes.append(
            f"The {name} array is read as amounts. If it holds classes, set dataset.task=classification."
        )
    return numbers


def _infer_task(name: str, distinct: list[str]) -> Task:
    # Counting from 0 or 1 is how arrays code classes.
    counting = any(set(distinct) == set(map(str, range(first, first + len(distinct)))) for first in (0, 1))
    if counting and name.lower() in _LABEL_NAMES:
        return "classification"
    from scatcli.sources.sheets.targets import infer_task

    return infer_task(name, distinct)
