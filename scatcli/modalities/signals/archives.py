"""The files of the UCR and UEA archives: one labelled series a line, in a training and a test file."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.signals.dialect import REMARK_MARKS, cells_of, decimal_mark, is_number, separator_of
from scatcli.modalities.signals.recordings import checked_signal, without_padding
from scatcli.sources.dataset import Dataset, Samples, Task
from scatcli.sources.failures import reading
from scatcli.sources.parts import official_test

_SUFFIXES = (".ts", ".tsv", ".txt", ".csv", "")  # in order of preference, where a folder has several forms
_PART = re.compile(r".+_(TRAIN|TEST)", re.IGNORECASE)
_FEWEST_VALUES = 8
_LINES_SEEN = 5

Cells: TypeAlias = tuple[str, str, list[list[str]]]  # a line's place, its label, and each channel's values


class Series(Samples):
    def __init__(self, signals: list[Array]) -> None:
        is_even = len({signal.shape for signal in signals}) == 1
        self._signals = np.array(signals) if is_even else signals

    def __len__(self) -> int:
        return len(self._signals)

    def read(self, rows: Array) -> Sequence[Array] | Array:
        signals = self._signals
        return signals[rows] if isinstance(signals, np.ndarray) else [signals[row] for row in rows]


def archive_files(path: Path) -> list[Path]:
    """The file itself, or a folder's training and test files. Empty if `path` is neither."""
    if not path.is_dir():
        return [path] if _is_archive_file(path) else []
    named = sorted(file for file in path.iterdir() if _PART.fullmatch(file.stem) and file.name[0] != ".")
    for suffix in _SUFFIXES:
        files = [file for file in named if file.suffix.lower() == suffix and _is_archive_file(file)]
        if len(files) <= 2 and "train" in map(_part_of, files):
            return sorted(files, key=lambda file: _part_of(file) != "train")
    return []


def read_archive(files: Sequence[Path], task: Task | None = None) -> Dataset:
    """Files that are not of one training and one test part have no fixed split."""
    ids, labels, signals, parts = [], [], [], []
    for path in files:
        with reading(path):
            lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        header = _header(lines)
        if _says(header, "timestamps"):
            raise InputError(f"{path} has time stamps, which cannot be read: save the values alone")
        if _says(header, "targetlabel"):
            task = task or "regression"
        found = list(_series(path, lines, header))
        if not found:
            raise InputError(f"{path} holds no series: replace it")
        ids += [f"{path.name}[{number}]" for number in range(len(found))]
        labels += [label for label, _ in found]
        signals += [signal for _, signal in found]
        parts += [_part_of(path)] * len(found)
    notes: list[str] = []
    targets = _targets(labels, task, files[0])
    test = official_test(np.array(parts), targets, notes) if "train" in parts else None
    return Dataset(Series(signals), np.array(ids), targets, official_test=test, notes=notes)


def _part_of(path: Path) -> str:
    match = _PART.fullmatch(path.stem)
    return match[1].lower() if match else ""


def _is_archive_file(path: Path) -> bool:
    """A table that only has such a name starts with a header."""
    if path.suffix.lower() == ".ts":
        return path.is_file()
    if not (path.suffix.lower() in _SUFFIXES and _part_of(path) and path.is_file()):
        return False
    with reading(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        line = file.readline(2**16).rstrip("\n")
    first = cells_of(line, separator_of([line]))[1 : 1 + _FEWEST_VALUES]
    is_default_header = first == [str(number + 1) for number in range(len(first))]
    # A stray cell is a fault to report by its line, and does not make the file a table.
    are_numbers = 2 * sum(map(is_number, first)) > _FEWEST_VALUES
    return len(first) == _FEWEST_VALUES and are_numbers and not is_default_header


def _header(lines: list[str]) -> dict[str, list[str]]:
    """The words after each tag of a .ts file, in lower case."""
    tagged = (line[1:].lower().split() for line in lines if line.startswith("@"))
    return {words[0]: words[1:] for words in tagged if words}


def _says(header: dict[str, list[str]], tag: str) -> bool:
    return header.get(tag, [])[:1] == ["true"]


def _series(path: Path, lines: list[str], header: dict[str, list[str]]) -> Iterator[tuple[str, Array]]:
    rows = {
        f"{path}, line {number},": line
        for number, line in enumerate(lines, 1)
        if line.strip() and not line.startswith((*REMARK_MARKS, "@"))
    }
    is_ts = path.suffix.lower() == ".ts"
    # A .tsv file pads short series with NaN, so its lines are always equally long.
    is_even, first_shape = not is_ts or _says(header, "equallength"), None
    for place, label, channels in _ts_cells(rows, header) if is_ts else _table_cells(rows):
        try:
            values = np.array(channels, np.float64).T
        except ValueError as error:
            raise InputError(f"{place} is not all numbers ({error}): mend it") from error
        first_shape = first_shape or values.shape
        if values.shape[1] != first_shape[1] or (is_even and values.shape != first_shape):
            raise InputError(
                f"{place} has {values.size:,} values, unlike the first series: the file is cut short, "
                "or else pad short series with NaN"
            )
        yield label, checked_signal(place, without_padding(values))


def _ts_cells(rows: dict[str, str], header: dict[str, list[str]]) -> Iterator[Cells]:
    is_labelled = _says(header, "classlabel") or _says(header, "targetlabel")
    classes = header.get("classlabel", [])[1:]
    for place, line in rows.items():
        texts = line.strip().split(":")
        label = texts.pop().strip() if is_labelled else ""
        channels = [text.replace("?", "nan").split(",") for text in texts]
        if len({len(cells) for cells in channels}) != 1 or "," in label:
            raise InputError(f"{place} is cut short, or its channels differ in length: mend it")
        if classes and not _is_declared(label, classes):
            raise InputError(
                f"{place} has the class '{label}', which @classLabel does not list: "
                "the file is cut short, or else add it there"
            )
        yield place, label, channels


def _is_declared(label: str, classes: list[str]) -> bool:
    """A class may be listed as 1 and written as 1.0, and one with a space is listed as two words."""
    words = label.lower().split()
    return bool(words) and all(
        word in classes or word.removesuffix(".0") in classes or f"{word}.0" in classes for word in words
    )


def _table_cells(rows: dict[str, str]) -> Iterator[Cells]:
    first_lines = list(rows.values())[:_LINES_SEEN]
    separator = separator_of(first_lines)
    decimal = decimal_mark([cell for line in first_lines for cell in cells_of(line, separator)], separator)
    for place, line in rows.items():
        label, *cells = cells_of(line, separator)
        if not (label or any(cells)):  # a spreadsheet's empty row
            continue
        if decimal == ",":
            label = label.replace(",", ".") if is_number(label) else label
            cells = [cell.replace(",", ".") for cell in cells]
        # pandas and spreadsheets write NaN as an empty cell.
        yield place, label, [[cell or "nan" for cell in cells]]


def _targets(labels: list[str], task: Task | None, path: Path) -> Array:
    try:
        numbers = np.array(labels, np.float64)
    except ValueError as error:
        if task == "regression":
            raise InputError(f"the labels of {path} are not numbers: remove dataset.task") from error
        return np.array(labels)
    are_whole = bool((numbers == np.round(numbers)).all())
    if task == "regression" or not (task or are_whole):
        return numbers
    # The older files write the class 1 as 1.0000000e+00.
    return np.array([f"{number:.0f}" for number in numbers] if are_whole else labels)
