"""Cuts large images into tiles, which a saved model sees at the scale that it was trained at."""

import logging
import math
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.base import InputSpec
from scatcli.modalities.images import new_images
from scatcli.modalities.images.preview import overview
from scatcli.modalities.images.recipe import ImageRecipe
from scatcli.modalities.tiled import Tiled
from scatcli.sources.dataset import Dataset, Samples
from scatcli.transforms.wavelet2d.settings import Shape

log = logging.getLogger(__name__)

_SMALLEST_SIDE, _LARGEST_SIDE = 4, 16_384
_FINEST_SHARE = 1 / 8  # of a training image's side; a smaller tile shows too little of what was learned
_LARGEST_WINDOW = 2048  # a larger tile is seen in parts, which bounds the memory
_MOST_WINDOWS = 1_000_000  # in one image


class _Windows(Samples):
    """Parts of one decoded image. Where the image is too small, it is continued in mirror image."""

    def __init__(self, image: Array, corners: Array, shape: Shape) -> None:
        self._image, self._corners, self._shape = image, corners, shape

    def __len__(self) -> int:
        return len(self._corners)

    def read(self, rows: Array) -> list[Array]:
        return [self._window(top, left) for top, left in self._corners[rows]]

    def _window(self, top: int, left: int) -> Array:
        height, width = self._shape
        part = self._image[top : top + height, left : left + width]
        if part.shape[:2] == self._shape:
            return np.ascontiguousarray(part)
        lacking = [(0, height - part.shape[0]), (0, width - part.shape[1]), (0, 0)]
        return np.pad(part, lacking[: part.ndim], "symmetric")


def cut_images(
    dataset: Dataset, recipes: list[ImageRecipe], spec: InputSpec, tile: Shape, resize: bool
) -> Iterator[Tiled]:
    """One image after another, each decoded once. With `resize`, a tile is brought to the training size."""
    _check_tile(tile, spec, resize)
    fixed = None if resize else _fixed_window(tile, recipes, spec)
    if fixed and fixed != tile:
        log.info(
            "The model sees %dx%d pixels at once, so it judges each tile by windows of that size.", *fixed
        )
    scale = new_images.scale_check(recipes, spec)
    for row, name in enumerate(dataset.ids):
        image = dataset.samples.read(np.array([row]))[0]
        channels = image.shape[2] if image.ndim == 3 else 1
        new_images.check_channel_count(name, channels, spec["channels"], new_images.are_apart(recipes))
        scale.add(image, name)
        size = min(tile[0], image.shape[0]), min(tile[1], image.shape[1])
        window = size if resize else fixed or _free_window(size, spec)
        corners, window_corners = _layout(name, image.shape[:2], size, window)
        windows: Samples = _Windows(image, window_corners, window)
        if resize:
            # A strip is filled out to a tile's proportions, so that resizing does not distort it.
            share = max(size[0] / tile[0], size[1] / tile[1])
            whole = _Windows(image, corners, (round(share * tile[0]), round(share * tile[1])))
            windows = new_images.Resized(whole, np.tile([channels, *spec["shape"]], (len(corners), 1)))
        ids = np.array([f"{name}@{top}+{left}" for top, left in corners])
        places = {"image": name, "top": corners[:, 0], "left": corners[:, 1]}
        columns = places | {"height": size[0], "width": size[1]}
        yield Tiled(
            ids,
            {key: np.broadcast_to(value, len(ids)) for key, value in columns.items()},
            windows,
            partial(overview, image),
        )
    scale.finish()


def _check_tile(tile: Shape, spec: InputSpec, resize: bool) -> None:
    trained = spec["shape"]
    if resize and not trained:
        raise InputError("this model does not record its training size, which --resize needs: fit it again")
    smallest = _SMALLEST_SIDE
    if trained and not resize:
        smallest = max(min(smallest, *trained), math.ceil(_FINEST_SHARE * min(trained)))
    if min(tile) < smallest or max(tile) > _LARGEST_SIDE:
        mend = f"try --tile {trained[0]}x{trained[1]}, the training size" if trained else "change --tile"
        raise InputError(f"this model takes tiles of {smallest} to {_LARGEST_SIDE} pixels a side: {mend}")


def _fixed_window(tile: Shape, recipes: list[ImageRecipe], spec: InputSpec) -> Shape | None:
    """The one size that keeps the scale, or None if the model resizes all images by one factor."""
    if not any(r.needs_one_size or r.preprocess.size or r.preprocess.max_side for r in recipes):
        return None
    # Where the training images had many sizes, a tile among them is treated as they were.
    least, most = spec.get("sides", (0, 0))
    if not spec["shape"] or (least < most and least <= math.sqrt(math.prod(tile)) <= most):
        return tile
    return spec["shape"][0], spec["shape"][1]


def _free_window(size: Shape, spec: InputSpec) -> Shape:
    largest = max(_LARGEST_WINDOW, *spec["shape"] or [0])
    height, width = (math.ceil(side / math.ceil(side / largest)) for side in size)
    return height, width


def _layout(name: str, extent: Shape, size: Shape, window: Shape) -> tuple[Array, Array]:
    """The top left corners of the tiles, in reading order, and those of each tile's windows."""
    tops, lefts = map(_tile_starts, extent, size)
    window_tops, window_lefts = map(_window_starts, (tops, lefts), extent, size, window)
    if window_tops.size * window_lefts.size > _MOST_WINDOWS:
        raise InputError(
            f"{name} would be predicted in {window_tops.size * window_lefts.size:,} parts, and the limit is "
            f"{_MOST_WINDOWS:,}: raise --tile, or cut the image up"
        )
    windows = np.broadcast_arrays(window_tops[:, None, :, None], window_lefts[None, :, None, :])
    return np.array(list(product(tops, lefts))), np.stack(windows, axis=-1).reshape(-1, 2)


def _tile_starts(length: int, side: int) -> Array:
    """The last tile ends at the edge, and so may overlap its neighbour."""
    return np.minimum(np.arange(0, length, side), length - side)


def _window_starts(tile_starts: Array, length: int, side: int, window: int) -> Array:
    """(tiles, windows): several windows cover a large tile, and one is centred on a small tile."""
    count = math.ceil(side / window)
    offsets = np.linspace(0, side - window, count) if count > 1 else np.array([(side - window) / 2])
    return np.clip(tile_starts[:, None] + offsets.round().astype(int), 0, max(length - window, 0))
