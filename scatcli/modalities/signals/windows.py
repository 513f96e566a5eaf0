"""Cuts recordings into windows, and carries what is known of each recording over to them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.signals.recordings import Recording, Recordings, Signals
from scatcli.sources.dataset import Samples, Task, Window
from scatcli.sources.parts import official_test, part_named
from scatcli.sources.related import own_where_unknown

MAX_WINDOWS = 5_000_000
_WINDOWS_PER_STRETCH = 4  # at least, end to end, in the usual stretch of one label
_SHORTEST_DEFAULT, _LONGEST_DEFAULT = 16, 4096


class Stretch(NamedTuple):
    """Part of a recording over which the label, the subject and the like stay the same."""

    row: int
    start: int
    end: int
    marks: dict[str, str]
    is_whole: bool  # no label changes in its recording
    stored_step: float


class Windows(Samples):
    def __init__(self, recordings: Recordings, places: Array) -> None:
        """`places` holds each window's recording, start and end."""
        self._recordings, self._places = recordings, places
        self._is_even = np.ptp(places[:, 2] - places[:, 1]) == 0

    def __len__(self) -> int:
        return len(self._places)

    def read(self, rows: Array) -> list[Array] | Array:
        windows = {}
        for row in np.unique(rows).tolist():  # in the recordings' order, so that each is decoded once
            recording, start, end = self._places[row].tolist()
            windows[row] = self._recordings.recording(recording).values[start:end].copy()
        ordered = [windows[row] for row in rows.tolist()]
        return np.array(ordered) if self._is_even else ordered


def cut_for_training(data: Signals, task: Task | None) -> Signals:
    """Windows lie within one label. Where labels change along a recording, they are cut unasked."""
    recordings, window, notes = Recordings.of(data.samples), data.form.window, list(data.notes)
    stretches, flat = [], set()
    for row in range(len(recordings)):
        recording = recordings.recording(row)
        own = _stretches(row, recording)
        stretches += own
        if window:
            flat |= _flat_windows(recording, own, window)
    if any(stretch.marks.get("target") for stretch in stretches):
        stretches = [stretch for stretch in stretches if stretch.marks.get("target")]
        notes = [note for note in notes if "unlabelled" not in note]
    if window is None and not all(stretch.is_whole for stretch in stretches):
        window = _default_window(stretches)
        notes.append(f"Labels change along the recordings, so dataset.window is {_in_words(window)}.")
        return cut_for_training(replace(data, notes=notes, form=replace(data.form, window=window)), task)

    owners, places = _places(stretches, window)
    is_kept = np.array([(row, start) not in flat for row, start, _ in places.tolist()], bool)
    if flat:
        notes.append(f"Left out {np.sum(~is_kept):,} window(s) of silence, or of one constant value.")
    owners, places = owners[is_kept], places[is_kept]
    _check_every_label_is_left(stretches, owners, window)
    if window:
        notes.append(
            f"{len(places):,} windows were cut from {len(recordings):,} recording(s). "
            f"Those of one {window.together} stay on one side of every split."
        )
    windows = _windows(replace(data, notes=notes), recordings, stretches, owners, places)
    return _with_marks(windows, data.ids[places[:, 0]], stretches, owners, task)


def cut_for_prediction(data: Signals) -> Signals:
    """Evenly spaced windows, whatever labels the recordings hold."""
    recordings = Recordings.of(data.samples)
    stretches = [
        each for row in range(len(recordings)) for each in _stretches(row, recordings.recording(row))
    ]
    if data.form.window is None and len(stretches) == len(recordings):
        return data
    return _windows(data, recordings, stretches, *_places(stretches, data.form.window))


def _stretches(row: int, recording: Recording) -> list[Stretch]:
    length, marks = len(recording.values), recording.marks
    changes = {role: np.flatnonzero(texts[1:] != texts[:-1]) + 1 for role, texts in marks.items()}
    starts = np.unique(np.concatenate([[0], *changes.values()])).tolist()
    is_whole = bool(np.isin(changes.get("target", []), changes.get("recording", [])).all())
    return [
        Stretch(
            row,
            start,
            end,
            {role: texts[start] for role, texts in marks.items()},
            is_whole,
            recording.stored_step,
        )
        for start, end in zip(starts, [*starts[1:], length], strict=True)
    ]


def _default_window(stretches: list[Stretch]) -> Window:
    """A power of two that fits several times into the usual stretch, and once into every label's."""
    lengths = np.array([stretch.end - stretch.start for stretch in stretches])
    labels = np.array([stretch.marks.get("target", "") for stretch in stretches])
    shortest = min(np.median(lengths[labels == label]) for label in np.unique(labels))
    length = np.clip(
        min(np.median(lengths) / _WINDOWS_PER_STRETCH, shortest), _SHORTEST_DEFAULT, _LONGEST_DEFAULT
    )
    length = 2 ** int(np.log2(length))
    return Window(length=length, step=length // 2)


def _in_words(window: Window) -> str:
    return f"{{length: {window.length}, step: {window.step or window.length}}}"


def _starts(stretch: Stretch, window: Window | None) -> range:
    """A recording that is shorter than a window is one window. A short stretch of one label gives none."""
    if window is None or (stretch.is_whole and stretch.end - stretch.start < window.length):
        return range(stretch.start, stretch.start + 1)
    return range(stretch.start, stretch.end - window.length + 1, window.step or window.length)


def _places(stretches: list[Stretch], window: Window | None) -> tuple[Array, Array]:
    """Each window's stretch, and its recording, start and end."""
    ranges = [_starts(stretch, window) for stretch in stretches]
    _check_count(sum(map(len, ranges)))
    owners = np.repeat(np.arange(len(stretches)), list(map(len, ranges)))
    starts = np.concatenate([np.arange(each.start, each.stop, each.step) for each in ranges])
    rows, ends = np.array([(stretch.row, stretch.end) for stretch in stretches])[owners].T
    return owners, np.column_stack(
        [rows, starts, np.minimum(ends, starts + window.length) if window else ends]
    )


def _check_count(count: int) -> None:
    if count > MAX_WINDOWS:
        raise InputError(
            f"dataset.window gives at least {count:,} windows and the limit is {MAX_WINDOWS:,}: "
            "raise its step"
        )


def _flat_windows(recording: Recording, stretches: list[Stretch], window: Window) -> set[tuple[int, int]]:
    """Such windows are the same in many recordings, which would tie all those to one side of a split."""
    ranges = [_starts(stretch, window) for stretch in stretches]
    _check_count(sum(map(len, ranges)))
    values = recording.values
    flat = {
        (stretches[0].row, start)
        for starts in ranges
        for start in starts
        if (values[start] == values[min(start + window.length, len(values)) - 1]).all()
        and (values[start : start + window.length] == values[start]).all()
    }
    return flat if len(flat) < sum(map(len, ranges)) else set()


def _check_every_label_is_left(stretches: list[Stretch], owners: Array, window: Window | None) -> None:
    left = {stretches[owner].marks.get("target") for owner in np.unique(owners).tolist()}
    lost = [stretch for stretch in stretches if stretch.marks.get("target") not in left]
    if lost and window:
        longest = max(lost, key=lambda stretch: stretch.end - stretch.start)
        raise InputError(
            f"the label '{longest.marks.get('target')}' lasts at most {longest.end - longest.start:,} "
            f"samples, so no window of {window.length:,} has it: lower dataset.window's length, "
            "or add the label to dataset.missing"
        )


def _windows(
    data: Signals, recordings: Recordings, stretches: list[Stretch], owners: Array, places: Array
) -> Signals:
    rows = places[:, 0]

    def inherited(values: Array | None) -> Array | None:
        return None if values is None else values[rows]

    steps = np.array([stretch.stored_step for stretch in stretches])[owners]
    starts, ends = np.round(places[:, 1:].T * steps).astype(int)
    columns = {"start": starts, "end": ends}
    if data.form.rate:
        columns |= {
            "start_seconds": places[:, 1] / data.form.rate,
            "end_seconds": places[:, 2] / data.form.rate,
        }
    ids = [f"{name}[{start}:{end}]" for name, start, end in zip(data.ids[rows], starts, ends, strict=True)]
    return replace(
        data,
        samples=Windows(recordings, places),
        ids=np.array(ids),
        targets=data.targets[rows],
        subjects=inherited(data.subjects),
        groups=inherited(data.groups),
        official_test=inherited(data.official_test),
        trainable=inherited(data.trainable),
        columns={"recording": data.ids[rows]} | columns,
    )


def _with_marks(
    data: Signals, files: Array, stretches: list[Stretch], owners: Array, task: Task | None
) -> Signals:
    """What the rows of a table say replaces what its name and its folder say."""
    marks = {
        role: _spelt_alike([stretch.marks.get(role, "") for stretch in stretches], role, data.notes)[owners]
        for role in sorted({role for stretch in stretches for role in stretch.marks})
    }
    has_labels = "target" in marks and (marks["target"] != "").any()
    targets = _as_targets(marks["target"], task) if has_labels else data.targets
    subjects, numbered = marks.get("subject", data.subjects), data.numbered
    if subjects is None and has_labels and _are_people(data.targets, targets):
        subjects, numbered = data.targets, True
    own = np.char.add(np.char.add(files, " "), marks["recording"]) if "recording" in marks else files
    if data.form.window and data.form.window.together == "stretch":
        own = np.char.add(np.char.add(files, " "), owners.astype(str))
        subjects = subjects if subjects is not None and len(np.unique(subjects)) > 1 else None
    if subjects is None:  # a name such as 1.csv means nothing in another data set
        subjects, numbered = own, True
    subjects = own_where_unknown(subjects, own)
    test = data.official_test
    if "split" in marks:
        test = official_test(np.array([part_named(cell) for cell in marks["split"]]), targets, data.notes)
    if len(np.unique(subjects)) == 1 and test is None:
        raise InputError(
            f"all the windows are of {subjects[0]}, so none can be held out: add recordings of others or, "
            "for a score that holds for this one alone, set dataset.window.length and "
            "dataset.window.together=stretch"
        )
    groups = marks.get("group", data.groups)
    return replace(
        data, targets=targets, subjects=subjects, groups=groups, official_test=test, numbered=numbered
    )


def _spelt_alike(cells: list[str], role: str, notes: list[str]) -> Array:
    """Walk in one file is walk in another."""
    import pandas as pd  # only sensor tables have marks, and they have loaded it

    from scatcli.sources.sheets.targets import as_labels

    return as_labels(pd.Series(cells, dtype=object), role, notes)


def _are_people(folders: Array, targets: Array) -> bool:
    """Folders that each hold several of the rows' labels are not classes."""
    if folders.dtype.kind == "f" or "" in folders:
        return False
    count = len(np.unique(folders))
    return count > 2 and len(set(zip(folders.tolist(), targets.tolist(), strict=True))) >= 2 * count


def _as_targets(cells: Array, task: Task | None) -> Array:
    try:
        return cells.astype(np.float64) if task == "regression" else cells
    except ValueError as error:
        raise InputError(f"the target column is not numbers ({error}): remove dataset.task") from error
