"""From a data set's description to its samples: picks the reader, and fetches what is absent.

Tables and image lists are imported only where they are used, because they load pandas.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from scatcli.errors import InputError
from scatcli.modalities.images.arrayfiles import is_array_file
from scatcli.modalities.images.arraysets import read_array_images, read_array_set
from scatcli.modalities.images.digits import read_digits, read_usps
from scatcli.modalities.images.files import FileImages, as_text, holds_images, names_an_image, scan_folder
from scatcli.modalities.images.folders import read_folder
from scatcli.modalities.images.idx import is_idx_folder, read_idx_folder
from scatcli.modalities.images.joined import JoinedImages
from scatcli.sources.dataset import Dataset, DatasetSpec, Images
from scatcli.sources.registry import fetch, public_data

_PUBLIC: dict[str, Callable[[Path], Dataset]] = {
    "digits": lambda folder: read_digits(),
    "mnist": read_idx_folder,
    "usps": read_usps,
    "curet": lambda folder: read_folder(folder / "curetgrey"),
    "kth-tips": lambda folder: read_folder(folder / "KTH_TIPS"),
}
_COLUMN_KEYS = ("target", "subject", "group", "task")


def load_dataset(spec: DatasetSpec, data_dir: Path) -> Dataset:
    """Read the samples, first fetching a named data set into `data_dir` if it is absent."""
    if not holds_table(spec):
        return _load_image_set(spec, data_dir)
    from scatcli.modalities.tables import read_tables

    resolved = resolve_spec(spec, data_dir)
    if spec.name and any(path.is_relative_to(data_dir / spec.name) for path in resolved.paths):
        fetch(spec.name, data_dir)
    return read_tables(resolved)


def resolve_spec(spec: DatasetSpec, data_dir: Path) -> DatasetSpec:
    """A named table's defaults under the keys that `spec` sets, with real paths. Others are unchanged."""
    if spec.name is None or not holds_table(spec):
        return spec
    from scatcli.modalities.tables.cohorts import COHORTS

    defaults, folder = COHORTS[spec.name], data_dir / spec.name
    # A published file that is not at the given path is the fetched one: this selects ABIDE's second atlas.
    published = public_data(spec.name).contents.published_names
    paths = [
        folder / path.name if path.name in published and not path.exists() else path for path in spec.paths
    ]
    paths = paths or [folder / path for path in defaults.paths] or [folder]
    return defaults.model_copy(
        update={key: value for key, value in spec if value is not None} | {"path": paths}
    )


def holds_table(spec: DatasetSpec) -> bool:
    """Whether the samples are rows of measurements rather than images. Downloads nothing."""
    if spec.name is not None:
        return public_data(spec.name).kind == "tables"
    paths = spec.paths
    if not paths:
        raise InputError("the config names no data: set dataset.name or dataset.path")
    first = _existing(paths[0])
    if first.is_dir():
        return not (is_idx_folder(first) or holds_images(first)) and any(map(_is_sheet, first.iterdir()))
    if not _is_sheet(first):
        return False
    from scatcli.modalities.images.lists import lists_images

    return len(paths) > 1 or spec.columns is not None or not lists_images(first)


def load_images(paths: list[Path]) -> Dataset:
    """Unlabelled images from any mix of image files, folders, array files and lists, in the given order."""
    ids: list[str] = []
    notes: list[str] = []
    sources: list[Images] = []
    files: list[Path] = []  # consecutive files form one source, so that they are decoded in parallel
    for path in map(_existing, paths):
        if path.is_file() and is_array_file(path):
            stack = read_array_images(path)
            ids += [f"{path.as_posix()}[{index}]" for index in range(len(stack))]
            notes += stack.notes
            sources += [FileImages(files), stack]
            files = []
        else:
            names, found = _image_files(path, notes)
            ids += names
            files += found
    sources = [source for source in (*sources, FileImages(files)) if len(source)]
    images = sources[0] if len(sources) == 1 else JoinedImages(sources)
    return Dataset(images, np.array([as_text(name) for name in ids]), np.full(len(ids), ""), notes=notes)


def _image_files(path: Path, notes: list[str]) -> tuple[list[str], list[Path]]:
    if _is_sheet(path):
        from scatcli.modalities.images.lists import listed_images

        return listed_images(path)
    files = [path]
    if path.is_dir():
        scan = scan_folder(path)
        if not scan.names:
            raise InputError(f"{path} holds no image files: give images, array files or lists by name")
        files = [path / name for name in scan.names]
        notes += scan.notes
    return [file.as_posix() for file in files], files


def _load_image_set(spec: DatasetSpec, data_dir: Path) -> Dataset:
    if spec.name and (read := _PUBLIC.get(spec.name)):
        _allow_only(spec, ("name",), spec.name)
        return read(fetch(spec.name, data_dir))
    path, *others = map(_existing, spec.paths)
    if len(others) <= 1 and all(file.is_file() and is_array_file(file) for file in (path, *others)):
        _allow_only(spec, ("path", *_COLUMN_KEYS), "an array file")
        return read_array_set(path, spec, *others)
    if others:
        raise InputError(
            "for images, dataset.path is one folder, list or array file, or two arrays (images and labels)"
        )
    if path.is_dir():
        _allow_only(spec, ("path",), "a folder of images, whose subfolders are its classes")
        return read_idx_folder(path) if is_idx_folder(path) else read_folder(path)
    if not _is_sheet(path):
        raise InputError(
            f"{path} is not a data set: give a folder of images, a table (.csv, .tsv, .txt, .xlsx) or an "
            "array file (.npy, .npz, .h5, IDX); unpack an archive first"
        )
    from scatcli.modalities.images.lists import read_list

    _allow_only(spec, ("path", "id", *_COLUMN_KEYS), "a list of images")
    return read_list(path, spec)


def _allow_only(spec: DatasetSpec, allowed: tuple[str, ...], source: str) -> None:
    """Refuse keys that would be ignored. Every source of images can be classified."""
    for key, value in spec:
        if value is not None and key not in allowed and (key, value) != ("task", "classification"):
            raise InputError(f"dataset.{key} does not apply to {source}: remove it")


def _existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path")
    return path


def _is_sheet(path: Path) -> bool:
    if path.is_dir() or is_array_file(path) or names_an_image(path.name):
        return False
    from scatcli.modalities.tables import TABLE_SUFFIXES

    return path.suffix.lower() in TABLE_SUFFIXES
