"""Tells signals from other data, and which files hold them."""

from collections import Counter
from pathlib import Path

from scatcli.modalities.signals.archives import archive_files
from scatcli.modalities.signals.arrays import ARRAY_FILES
from scatcli.modalities.signals.sound import SOUND_FILES
from scatcli.sources.arrayfiles import is_array_file, open_arrays
from scatcli.sources.arraysets import ArrayFile
from scatcli.sources.axes import guess_axes, kind_of_axes
from scatcli.sources.dataset import DatasetSpec
from scatcli.sources.reader import is_sheet
from scatcli.sources.scanning import FileType, first_files

TABLE_FILES = FileType("recording", (".csv", ".tsv", ".txt", ".log", ".dat"))
FILE_TYPES = (SOUND_FILES, TABLE_FILES, ARRAY_FILES)

_FILES_SEEN = 5000
_CHARACTERS_SEEN = 2**14


def recognises(spec: DatasetSpec) -> bool:
    if spec.window or spec.sample_rate:
        return True
    if spec.axes:
        return kind_of_axes(spec.axes) == "signals"
    path = spec.paths[0]
    if len(spec.paths) <= 2 and all(map(archive_files, spec.paths)):
        return True
    if path.is_dir():
        return _is_folder_of_signals(path)
    if is_array_file(path):
        return _holds_signals(ArrayFile(path, open_arrays(path)).shape)
    if SOUND_FILES.matches(path.name):
        return True
    if len(spec.paths) == 1 and (listed := listed_type(path)):
        return listed is not ARRAY_FILES or _first_listed_is_signal(path)
    return TABLE_FILES.matches(path.name) and _looks_recorded(path, needs_labels=True)


def type_in_folder(folder: Path) -> FileType | None:
    """The files that are the samples. Sound often has a table or a picture beside each file."""
    names = first_files(folder, _FILES_SEEN)
    counts = {file_type: sum(map(file_type.matches, names)) for file_type in FILE_TYPES}
    commonest = max(Counter(Path(name).suffix.lower() for name in names).values(), default=0)
    if counts[SOUND_FILES] and 2 * counts[SOUND_FILES] >= commonest:
        return SOUND_FILES
    file_type = max(counts, key=counts.__getitem__)
    return file_type if 3 * counts[file_type] >= 2 * len(names) > 0 else None


def listed_type(path: Path) -> FileType | None:
    """The recordings that a table lists, if it is such a list."""
    if not is_sheet(path):
        return None
    if path.suffix.lower() == ".xlsx":
        start = "".join(suffix for file_type in FILE_TYPES for suffix in file_type.suffixes)
    else:  # a recording may be far too long to read as a sheet
        with path.open(errors="replace") as file:
            start = file.read(_CHARACTERS_SEEN).lower().partition("\n")[2]
    mentioned = [each for each in FILE_TYPES if any(suffix in start for suffix in each.suffixes)]
    if not mentioned:
        return None
    from scatcli.sources.lists import lists_files

    return next((each for each in mentioned if lists_files(path, each) and _lists_own(path, each)), None)


def _lists_own(path: Path, file_type: FileType) -> bool:
    """A table of features may name the file that each row came from, and images may list their notes."""
    from scatcli.sources.sheets.sheet import read_sheet

    sheet = read_sheet(path)
    cells = [cell.replace("\\", "/") for cell in sheet.iloc[0]]
    files = [cell for cell in cells if "." in cell[-6:] and (path.parent / cell[-255:]).is_file()]
    if file_type is SOUND_FILES:
        return bool(files) or len(cells) <= 12
    return bool(files) and all(map(file_type.matches, files))


def _first_listed_is_signal(path: Path) -> bool:
    from scatcli.sources.lists import listed_files

    return _is_signal_array(listed_files(path, ARRAY_FILES)[1][0])


def _is_folder_of_signals(folder: Path) -> bool:
    file_type = type_in_folder(folder)
    if file_type in (None, SOUND_FILES):
        return file_type is SOUND_FILES
    names = [name for name in first_files(folder, _FILES_SEEN) if file_type and file_type.matches(name)]
    largest = max(names[:20], key=lambda name: (folder / name).stat().st_size)
    if file_type is ARRAY_FILES:
        return _is_signal_array(folder / largest)
    nested = sum("/" in name for name in names)
    return (nested >= 4 and nested > 2 * (len(names) - nested)) or _looks_recorded(folder / largest, False)


def _is_signal_array(path: Path) -> bool:
    shape = open_arrays(path)["data"].shape()
    return len(shape) == 1 or _holds_signals((1, *shape))


def _holds_signals(shape: tuple[int, ...]) -> bool:
    return kind_of_axes(axes) == "signals" if (axes := guess_axes(shape)) else False


def _looks_recorded(path: Path, needs_labels: bool) -> bool:
    from scatcli.modalities.signals.sensors import looks_recorded  # loads pandas

    return looks_recorded(path, needs_labels)
