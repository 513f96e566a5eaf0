"""From a data set's description, or the paths given for prediction, to images."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from scatcli.errors import InputError
from scatcli.modalities.images.decode import IMAGE_FILES, read_image
from scatcli.modalities.images.depths import check_one_scale
from scatcli.modalities.images.digits import is_idx_folder, read_digits, read_idx_folder, read_usps
from scatcli.modalities.images.masks import find_masks, passed_over_masks
from scatcli.modalities.images.stacks import StackedImages
from scatcli.sources.dataset import Dataset, DatasetSpec
from scatcli.sources.files import FileSamples
from scatcli.sources.reader import SampleReader, allow_only
from scatcli.sources.registry import fetch
from scatcli.sources.scanning import Scan
from scatcli.sources.stacks import Stack


class ImageReader(SampleReader):
    kind = "images"
    file_type = IMAGE_FILES

    def __init__(self, integer_white: int | None = None) -> None:
        self._integer_white = integer_white

    def from_files(self, paths: Sequence[Path], axes: str | None) -> FileSamples:
        decode = partial(read_image, axes=axes)
        check_one_scale(paths, decode)
        return FileSamples(paths, decode, settings=axes or "")

    def from_stacks(self, stacks: Mapping[str, Stack], axes: str) -> StackedImages:
        return StackedImages(stacks, axes, self._integer_white)

    def scan(self, folder: Path, axes: str | None) -> Scan:
        names, notes = super().scan(folder, axes)
        if masks := find_masks(folder, names, partial(read_image, axes=axes)):
            notes.append(passed_over_masks(folder, masks))
        return Scan([name for name in names if name not in masks], notes)


_PUBLIC: dict[str, Callable[[Path], Dataset]] = {
    "digits": lambda folder: read_digits(),
    "mnist": read_idx_folder,
    "usps": read_usps,
    "curet": lambda folder: ImageReader().read_folder(folder / "curetgrey"),
    "kth-tips": lambda folder: ImageReader().read_folder(folder / "KTH_TIPS"),
}


def recognises(spec: DatasetSpec) -> bool:
    """Whether `spec` describes images. Downloads nothing."""
    return _names_idx_folder(spec) or ImageReader().recognises(spec)


def read(spec: DatasetSpec, data_dir: Path) -> Dataset:
    """The images and their labels. A named data set is first fetched into `data_dir` if it is absent."""
    if spec.kind not in (None, "images"):
        raise InputError(f"dataset.kind is {spec.kind}, but the data are read as images: remove it")
    if spec.name:
        allow_only(spec, ("name",), spec.name)
        return _PUBLIC[spec.name](fetch(spec.name, data_dir))
    if _names_idx_folder(spec):
        allow_only(spec, ("path",), "a folder of IDX files")
        return read_idx_folder(spec.paths[0])
    dataset = ImageReader().read(spec)
    if spec.axes and isinstance(dataset.samples, FileSamples):
        has_tiff = any(path.suffix.lower() in (".tif", ".tiff") for path in dataset.samples.paths)
        if not has_tiff or "C" not in spec.axes.upper():
            raise InputError("for image files, dataset.axes only names the channels of a TIFF: remove it")
    return dataset


def read_new(paths: Sequence[Path], axes: str | None = None, integer_white: int | None = None) -> Dataset:
    """Unlabelled images from any mix of image files, folders, array files and lists, in the given order.

    `axes` and `integer_white` are those of the training data, so that new arrays are read as it was.
    """
    return ImageReader(integer_white).read_new(paths, axes)


def _names_idx_folder(spec: DatasetSpec) -> bool:
    return spec.kind in (None, "images") and len(spec.paths) == 1 and is_idx_folder(spec.paths[0])
