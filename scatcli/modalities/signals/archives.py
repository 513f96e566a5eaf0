"""The files of the UCR and UEA archives: one labelled series a line, in a training and a test file."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.signals.recordings import checked_signal, without_padding
from scatcli.sources.dataset import Dataset, Samples, Task
from scatcli.sources.failures import reading
from scatcli.sources.parts import official_test

_SUFFIXES = (".ts", ".tsv", ".txt", ".csv", "")  # in order of preference, where a folder has several forms
_PART = re.compile(r".+_(TRAIN|TEST)", re.IGNORECASE)
_NUMBER = re.compile(r"\s*([-+]?[.\d]+([eE][-+]?\d+)?|NaN)")
_FEWEST_VALUES = 8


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
        header = dict(_header(lines))
        if header.get("timestamps") == "true":
            raise InputError(f"{path} has time stamps, which cannot be read: save the values alone")
        if header.get("targetlabel") == "true":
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
        _, *values = _cells(file.readline(2**16)) or [""]
    first = values[:_FEWEST_VALUES]
    is_default_header = first == [str(number + 1) for number in range(len(first))]
    return len(first) == _FEWEST_VALUES and all(map(_NUMBER.fullmatch, first)) and not is_default_header


def _cells(line: str) -> list[str]:
    if "\t" in line or "," in line:
        return line.strip().split("\t" if "\t" in line else ",")
    return line.split()


def _header(lines: list[str]) -> Iterator[tuple[str, str]]:
    for line in lines:
        if line.startswith("@"):
            name, value, *_ = (*line[1:].lower().split(), "", "")
            yield name, value


def _series(path: Path, lines: list[str], header: dict[str, str]) -> Iterator[tuple[str, Array]]:
    is_ts = path.suffix.lower() == ".ts"
    is_labelled = "true" in (header.get("classlabel"), header.get("targetlabel"))
    # A .tsv file pads short series with NaN, so its lines are always equally long.
    is_even, first_shape = not is_ts or header.get("equallength") == "true", None
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith(("#", "@", "%")):
            continue
        place = f"{path}, line {number},"
        if is_ts:
            texts = line.strip().replace("?", "nan").split(":")
            label = texts.pop() if is_labelled else ""
            channels = [text.split(",") for text in texts]
        else:
            label, *cells = _cells(line)
            channels = [cells]
        if len({len(cells) for cells in channels}) != 1 or "," in label:
            raise InputError(f"{place} is cut short, or its channels differ in length: mend it")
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
        yield label.strip(), checked_signal(place, without_padding(values))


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
