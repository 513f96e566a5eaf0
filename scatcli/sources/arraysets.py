"""Data sets in array files: which arrays are the samples, the labels and the parts."""

import re
from pathlib import Path

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.sources.arrayfiles import StoredArrays, open_arrays
from scatcli.sources.dataset import Dataset, DatasetSpec, Task
from scatcli.sources.failures import reading
from scatcli.sources.parts import PART_NAMES, official_test, part_named
from scatcli.sources.related import GROUPING_NAME, can_be_held_out, own_where_unknown
from scatcli.sources.sheets.codes import far_out_code
from scatcli.sources.stacks import Stack, StackedSamples

_SAMPLE_NAMES = ("images", "image", "imgs", "signals", "volumes", "x", "data", "arr_0")
_LABEL_NAMES = ("labels", "label", "y", "targets", "target", "arr_1")
_PERSON_WORD = re.compile("patient|subject|participant|specimen")  # passing such an array over would leak


class ArrayFile:
    """A file's arrays, by role and part: x_train, train_x and train/x are all x of the part train."""

    def __init__(self, path: Path, arrays: StoredArrays, labels_path: Path | None = None) -> None:
        self.path, self.arrays = path, arrays
        if len(arrays) == 1 and labels_path:
            self.arrays = {"data": next(iter(arrays.values()))}
        if labels_path:
            labels = open_arrays(labels_path)
            self.arrays = self.arrays | ({"labels": labels.popitem()[1]} if len(labels) == 1 else labels)
        self._names = {_role_and_part(name): name for name in self.arrays}
        self._stacks = {part: name for part in ("", *PART_NAMES) if (name := self._find(_SAMPLE_NAMES, part))}
        if not self._stacks and len(arrays) == 1:
            self._stacks = {"": next(iter(arrays))}
        if not self._stacks or ("" in self._stacks and len(self._stacks) > 1):
            raise self._lacks("one clear set of samples, named X, images, data, or x_train and x_test")
        self._used = set(self._stacks.values())
        self.shape = self.arrays[next(iter(self._stacks.values()))].shape()  # of the first part

    def open_stacks(self) -> dict[str, Stack]:
        """The samples of each part, under a name for messages."""
        return {f"{name} in {self.path}": self.arrays[name].open() for name in self._stacks.values()}

    def parts(self, counts: list[int]) -> Array:
        return np.repeat(list(self._stacks), counts)

    def unused(self) -> list[str]:
        return [name for name in self.arrays if name not in self._used]

    def column(self, chosen: str | None, defaults: tuple[str, ...], counts: list[int]) -> Array | None:
        """One value per sample as text, "" where missing, from the chosen array or else a default one."""
        roles = (_role_and_part(chosen)[0],) if chosen else defaults
        names = {part: self._find(roles, part) for part in self._stacks}
        if not any(names.values()):
            if chosen:
                raise self._lacks(f"an array named {chosen}")
            return None
        self._used.update(filter(None, names.values()))
        return np.concatenate(
            [
                self._cells(name, count) if name else np.full(count, "")
                for name, count in zip(names.values(), counts, strict=True)
            ]
        )

    def plain_columns(self, taken: set[str], counts: list[int]) -> dict[str, Array]:
        """The cells of each role outside `taken` that has one value a sample in every part."""
        columns = {}
        for role in sorted({role for role, _ in self._names} - taken):
            arrays = list(zip((self._find((role,), part) for part in self._stacks), counts, strict=True))
            try:
                if all(name and self.arrays[name].shape() in ((n,), (n, 1)) for name, n in arrays):
                    columns[role] = np.concatenate([self._cells(name or "", n) for name, n in arrays])
            except InputError:  # such as pickled text, which is passed over like any unused array
                if _PERSON_WORD.search(role):
                    raise
        return columns

    def _cells(self, name: str, count: int) -> Array:
        stack = self.arrays[name].open()
        with reading(f"{name} in {self.path}"):
            values = np.squeeze(stack[:]) if count > 1 else stack[:].reshape(-1)
            if values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
                values = values.argmax(axis=1)  # one-hot
            if values.shape != (count,):
                raise InputError(
                    f"{name} in {self.path} has shape {stack.shape}: it needs {count} values, one a sample"
                )
            distinct, codes = np.unique(values, return_inverse=True)
            return np.array([_as_cell(value) for value in distinct.tolist()])[codes]

    def _find(self, roles: tuple[str, ...], part: str) -> str | None:
        return next((self._names[role, part] for role in roles if (role, part) in self._names), None)

    def _lacks(self, wanted: str) -> InputError:
        return InputError(f"{self.path} needs {wanted}; it holds {', '.join(self.arrays) or 'nothing'}")


def read_array_set(file: ArrayFile, samples: StackedSamples, spec: DatasetSpec) -> Dataset:
    """The samples of an array file, with what its other arrays say of them."""
    path, counts, notes = file.path, samples.counts, list(samples.notes)

    def column(chosen: str | None, defaults: tuple[str, ...] = ()) -> Array | None:
        cells = file.column(chosen, defaults, counts)
        if cells is None or spec.missing is None:
            return cells
        from scatcli.sources.conditions import without_codes

        return without_codes(cells, spec.missing)

    labels = column(spec.target, _LABEL_NAMES)
    if labels is None:
        notes.append(f"{path} has no array named labels or y, so its samples are unlabelled.")
        labels = np.full(len(samples), "")
    targets = _targets(labels, spec, notes)
    subjects = column(spec.subject, ("subjects", "subject"))
    groups = column(spec.group, ("groups", "group", "sites", "site", "folds", "fold"))
    parts = column(None, ("split", "splits"))
    trainable = None
    if spec.train_where:
        from scatcli.sources.conditions import trainable_rows

        cells = {name: np.asarray(column(name)) for name in spec.train_where}
        trainable = trainable_rows(cells, spec.train_where, notes)
    if subjects is None:
        subjects = _hinted_subjects(file, counts, spec, labels, targets, notes)
    if unused := file.unused():
        notes.append(f"Passed over these arrays in {path}: {', '.join(unused)}.")
    ids = samples.ids()
    return Dataset(
        samples,
        ids,
        targets,
        subjects=None if subjects is None else own_where_unknown(subjects, np.char.add("sample ", ids)),
        groups=groups,
        official_test=official_test(
            file.parts(counts) if parts is None else _parts(parts, path), targets, notes
        ),
        trainable=trainable,
        notes=notes,
    )


def _parts(cells: Array, path: Path) -> Array:
    distinct, codes = np.unique(cells, return_inverse=True)
    if unknown := [cell for cell in distinct.tolist() if not part_named(cell)]:
        raise InputError(
            f"the split array in {path} must hold train, val or test, not '{unknown[0]}': mend or rename it"
        )
    return np.array([part_named(cell) for cell in distinct])[codes]


def _hinted_subjects(
    file: ArrayFile, counts: list[int], spec: DatasetSpec, labels: Array, targets: Array, notes: list[str]
) -> Array | None:
    """An array that is named as an identifier, or else as the groups or folds of a cross-validation."""
    taken = {_role_and_part(name)[0] for name in (spec.target, spec.group) if name} | set(_LABEL_NAMES)
    columns = file.plain_columns(taken, counts)
    if not columns:
        return None
    import pandas as pd

    from scatcli.sources.sheets.ids import subject_column

    # Arrays are often named in the plural, as patient_ids.
    singular = {name.removesuffix("s"): name for name in columns}
    sheet = pd.DataFrame({short: columns[name] for short, name in singular.items()}, dtype=object)
    groupings = (
        name for name in filter(GROUPING_NAME.fullmatch, columns) if can_be_held_out(columns[name], targets)
    )
    name = singular.get(subject_column(sheet, sheet.columns, labels) or "") or next(groupings, None)
    if name is None:
        return None
    notes.append(f"The {name} array names the subjects, each of which stays on one side of every split.")
    return file.column(name, (), counts)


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
    if spec.missing != [] and (found := far_out_code(numbers[:, None])):
        raise InputError(
            f"the {name} array holds {found[1]:.12g}, far from its other values: if that means missing, "
            "add it to dataset.missing, and if it is a real value, set dataset.missing to []"
        )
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
