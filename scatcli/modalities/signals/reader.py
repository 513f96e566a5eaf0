"""From a data set's description, or the paths given for prediction, to signals."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import Formatter
from typing import NamedTuple

import numpy as np

from scatcli.errors import InputError
from scatcli.modalities.signals.archives import archive_files, read_archive
from scatcli.modalities.signals.arrays import ARRAY_FILES, StackedSignals, read_array_recording
from scatcli.modalities.signals.recognition import FILE_TYPES, TABLE_FILES, listed_type, type_in_folder
from scatcli.modalities.signals.recordings import Form, Recording, Recordings, Signals
from scatcli.modalities.signals.sound import SOUND_FILES, read_sound, sound_form
from scatcli.modalities.signals.windows import cut_for_prediction, cut_for_training
from scatcli.sources.arrayfiles import is_array_file, open_arrays
from scatcli.sources.dataset import Dataset, DatasetSpec, Samples
from scatcli.sources.failures import existing
from scatcli.sources.files import FileSamples
from scatcli.sources.joined import JoinedSamples
from scatcli.sources.reader import SampleReader, allow_only
from scatcli.sources.related import TARGET_NAMES, can_be_held_out
from scatcli.sources.scanning import FileType, Scan, as_text
from scatcli.sources.stacks import Stack

_PROSE = re.compile(r"(.*/)?(read_?me|licen[cs]e|notes?|info|description|citation)\b[^/]*", re.IGNORECASE)
_SUBJECT_IN_NAME = re.compile(
    r"(?<![a-z])(user|subject|subj|sub|participant|patient|person|speaker|actor|p|s)[ _-]?(\d+)",
    re.IGNORECASE,
)
_ROLE_KEYS = ("target", "subject", "group")


class ColumnKeys(NamedTuple):
    """What a config says of the columns inside sensor tables."""

    spec: DatasetSpec
    are_labelled: bool  # a list or a pattern gives each file's target


class SignalReader(SampleReader):
    """Reads files of one type. `form` starts as what is asked for, and reading settles the rest."""

    kind = "signals"

    def __init__(self, file_type: FileType, form: Form, columns: ColumnKeys | None = None) -> None:
        self.file_type, self.form, self._columns = file_type, form, columns
        self.notes: list[str] = []
        self.roles: list[str] = []  # those that columns of sensor tables have, such as target

    def from_files(self, paths: Sequence[Path], axes: str | None) -> Samples:
        if not paths:
            return JoinedSamples([])
        decode = self._decoder(paths, axes)
        if self.form.window or self.file_type is TABLE_FILES:
            recordings = Recordings(len(paths), lambda row: decode(paths[row]))
            recordings.holds_labels = "target" in self.roles
            return recordings
        settings = f"signals {self.form.rate} {self.form.channels} {axes}"
        return FileSamples(paths, lambda path: decode(path).values, settings)

    def from_stacks(self, stacks: Mapping[str, Stack], axes: str) -> StackedSignals:
        return StackedSignals(stacks, axes)

    def scan(self, folder: Path, axes: str | None) -> Scan:
        names, notes = super().scan(folder, axes)
        if self.file_type is not TABLE_FILES:
            return Scan(names, notes)
        # Tables beside the class folders describe the recordings, and are none themselves.
        are_nested = 2 * sum("/" in name for name in names) > len(names)
        others = [name for name in names if _PROSE.fullmatch(name) or (are_nested and "/" not in name)]
        if others:
            notes.append(f"Passed over {len(others)} table(s) or text(s), such as {as_text(others[0])}.")
        return Scan(sorted(set(names).difference(others)), notes)

    def _decoder(self, paths: Sequence[Path], axes: str | None) -> Callable[[Path], Recording]:
        if self.file_type is SOUND_FILES:
            self.form = form = sound_form(paths, self.form, self.notes)
            return lambda path: read_sound(path, form)
        if self.file_type is ARRAY_FILES:
            return lambda path: read_array_recording(path, axes)
        from scatcli.modalities.signals import sensors  # loads pandas

        if self._columns is None:
            return lambda path: sensors.read_table(
                path, sensors.layout_of_model(path, self.form), self.form.rate
            )
        spec, are_labelled = self._columns
        layout, self.form = sensors.settle_layout(paths, spec, self.form, self.notes, are_labelled)
        self.roles = list(layout.roles)
        return lambda path: sensors.read_table(path, layout, self.form.rate)

    def _is_list(self, path: Path) -> bool:
        return listed_type(path) is not None if self.file_type is TABLE_FILES else super()._is_list(path)


def read(spec: DatasetSpec) -> Signals:
    """The labelled signals at `dataset.path`."""
    form = Form(rate=spec.sample_rate, window=spec.window)
    spec = spec.model_copy(update={"sample_rate": None, "window": None})
    paths = [existing(path) for path in spec.paths]
    if all(archives := [archive_files(path) for path in paths]):
        allow_only(spec, ("path", "task"), "files of the UCR archive")
        data = Signals.of(read_archive([file for files in archives for file in files], spec.task), form)
        return cut_for_training(data, spec.task) if form.window else data
    if paths[0].is_dir() and (inner := [each for each in sorted(paths[0].glob("*/")) if archive_files(each)]):
        raise InputError(f"{paths[0]} holds whole data sets: give one of them, such as {inner[0]}")
    file_type = _file_type(paths[0])
    columns, files = _divided(spec, paths[0]) if file_type is TABLE_FILES else (None, spec)
    reader = SignalReader(file_type, form, columns)
    if all(path.is_file() and file_type.matches(path.name) for path in paths) and _is_recording(paths[0]):
        dataset = _loose_recordings(reader, paths, files)
    else:
        dataset = reader.read(files)
    if dataset.subjects is None and dataset.official_test is None and not spec.pattern:
        dataset = _with_named_subjects(dataset)
    has_one_class = len(set(dataset.targets)) == 1 and dataset.labelled.all()
    if paths[0].is_dir() and has_one_class and not (spec.pattern or reader.roles):
        reader.notes.append("If the files' names hold the labels, set dataset.pattern, as in {label}_{}.wav.")
    data = Signals.of(replace(dataset, notes=[*dataset.notes, *reader.notes]), reader.form)
    return cut_for_training(data, spec.task) if form.window or reader.roles else data


def read_new(paths: Sequence[Path], form: Form, axes: str | None) -> Signals:
    """Unlabelled signals from any mix of files, folders, arrays and lists, in the `form` of a model."""
    parts = [_new_signals(existing(path), form, axes) for path in paths]
    ids = np.concatenate([part.ids for part in parts])
    notes = [note for part in parts for note in part.notes]
    sources = [part.samples for part in parts]
    is_cut = form.window is not None or any(isinstance(source, Recordings) for source in sources)
    samples = Recordings.of(*sources) if is_cut else JoinedSamples(sources) if parts[1:] else sources[0]
    data = Signals(samples, ids, np.full(len(ids), ""), notes=notes, form=form)
    return cut_for_prediction(data) if is_cut else data


def _new_signals(path: Path, form: Form, axes: str | None) -> Dataset:
    if files := archive_files(path):
        return read_archive(files)
    reader = SignalReader(_file_type(path), form)
    if path.suffix.lower() == ".npy" and _is_one_signal(open_arrays(path)["data"].shape(), form):
        samples = SignalReader(ARRAY_FILES, form).from_files([path], None)
        return Dataset(samples, np.array([as_text(path.as_posix())]), np.array([""]))
    return reader.read_new([path], axes)


def _is_one_signal(shape: tuple[int, ...], form: Form) -> bool:
    return len(shape) == 1 or (len(shape) == 2 and (form.channels or 1) > 1)


def _file_type(path: Path) -> FileType:
    if path.is_dir():
        return type_in_folder(path) or SOUND_FILES
    own = (file_type for file_type in FILE_TYPES if file_type.matches(path.name))
    return listed_type(path) or next(own, SOUND_FILES)


def _is_recording(path: Path) -> bool:
    return not is_array_file(path) and listed_type(path) is None


def _loose_recordings(reader: SignalReader, paths: list[Path], spec: DatasetSpec) -> Dataset:
    """Files that are given one by one have no folders to label them."""
    ids = np.array([as_text(path.as_posix() if len(paths) > 1 else path.name) for path in paths])
    dataset = Dataset(reader.from_files(paths, None), ids, np.full(len(ids), ""))
    if not spec.pattern:
        allow_only(spec, ("path",), "single recordings")
        return dataset
    from scatcli.sources.patterns import label_by_pattern

    return label_by_pattern(dataset, spec)


def _with_named_subjects(dataset: Dataset) -> Dataset:
    """Recordings are often named as user07_walk2.csv, and those of one person are much alike."""
    matches = [_SUBJECT_IN_NAME.search(name) for name in dataset.ids.tolist()]
    if not all(matches):
        return dataset
    subjects = np.array([f"{match[1].lower()}{int(match[2])}" for match in matches if match])
    # Labels that stand in the files are not known yet, and will vary within a subject.
    if not can_be_held_out(
        subjects, np.zeros(len(dataset)) if dataset.samples.holds_labels else dataset.targets
    ):
        return dataset
    example = next(match[0] for match in matches if match)
    note = f"Names such as {example} are read as subjects, each kept on one side of every split."
    return replace(dataset, subjects=subjects, numbered=True, notes=[*dataset.notes, note])


def _divided(spec: DatasetSpec, path: Path) -> tuple[ColumnKeys, DatasetSpec]:
    """The keys that name columns inside the sensor tables, and those that describe the files."""
    of_files = {field for _, field, _, _ in Formatter().parse(spec.pattern or "") if field}
    is_list = listed_type(path) is not None
    if is_list:
        from scatcli.sources.sheets.sheet import read_sheet

        of_files.update(read_sheet(path).columns)
    known = {name.casefold() for name in of_files}
    inner = {key: name for key in _ROLE_KEYS if (name := getattr(spec, key)) and name.casefold() not in known}
    unused = ["columns", *inner, *([] if is_list or spec.pattern else ["missing", "task"])]
    columns = DatasetSpec.model_validate({"columns": spec.columns, "missing": spec.missing} | inner)
    targets = {spec.target.casefold()} if spec.target else set(TARGET_NAMES)
    return ColumnKeys(columns, bool(known & targets)), spec.model_copy(update=dict.fromkeys(unused))
