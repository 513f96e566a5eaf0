"""Images that are the rows of arrays, on disk or in memory."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.images.pixels import (
    check_finite,
    check_size,
    flatten_alpha,
    reading,
    to_supported_type,
)
from scatcli.sources.dataset import Images

MAX_IMAGES = 50_000_000
_WINDOW_BYTES = 1 << 24  # the most that one read spans, which bounds resident memory
_GAP_BYTES = 1 << 16  # reading through a gap this small is cheaper than starting another read
_CHANNEL_COUNTS = (1, 3, 4)


class Stack(Protocol):
    """An array whose rows can be sliced: NumPy's, h5py's, or a mapped file."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, rows: slice, /) -> Array: ...


def check_count(name: object, count: int) -> None:
    if count > MAX_IMAGES:
        raise InputError(
            f"{name} claims {count:,} images, above the limit of {MAX_IMAGES:,}: "
            "replace the file if it is damaged, or else split it"
        )


class StackedImages(Images):
    """Stacks of equally shaped images, one after another. Their names are for messages."""

    def __init__(self, stacks: Mapping[str, Stack]) -> None:
        for name, stack in stacks.items():
            _check_stack(name, stack)
        layouts = {(stack.shape[1:], stack.dtype) for stack in stacks.values()}
        if len(layouts) > 1:
            found = "; ".join(f"{name} is {stack.dtype} {stack.shape}" for name, stack in stacks.items())
            raise InputError(f"the parts differ in image size or type ({found}): save them alike")
        self._stacks = stacks
        shape, dtype = layouts.pop()
        self._channels_first = _has_channels_first(shape)
        self._image_bytes = math.prod(shape) * dtype.itemsize
        self._window = max(1, _WINDOW_BYTES // self._image_bytes)
        self._as_bytes = False
        self.notes: list[str] = []
        # Such types do not say what white is, so the whole array is scanned once to settle it.
        if dtype.kind in "iu" and dtype.str[1:] not in ("u1", "u2"):
            self._as_bytes = all(block.min() >= 0 and block.max() <= 255 for block in self._all_blocks())
            self.notes.append(
                f"The {dtype.name} pixels are read with {255 if self._as_bytes else 65535} as white."
            )

    def __len__(self) -> int:
        return sum(stack.shape[0] for stack in self._stacks.values())

    def ids(self) -> Array:
        """Each image's index, as text."""
        return np.arange(len(self)).astype(f"U{len(str(len(self)))}")

    def read(self, rows: Array) -> Array:
        wanted, order = np.unique(np.asarray(rows, dtype=np.int64), return_inverse=True)
        if len(wanted) == 0:
            return self.read(np.array([0]))[:0]
        if wanted[0] < 0 or wanted[-1] >= len(self):
            raise IndexError(f"rows must be from 0 to {len(self) - 1}")
        blocks: list[Array] = []
        for name, stack in self._stacks.items():
            inside = wanted[(wanted >= 0) & (wanted < stack.shape[0])]
            blocks.extend(self._read_nearby(name, stack, run) for run in self._nearby_runs(inside))
            wanted = wanted - stack.shape[0]
        images = np.concatenate(blocks)
        return images if np.array_equal(order, np.arange(len(order))) else images[order]

    def _nearby_runs(self, rows: Array) -> list[Array]:
        far = (np.diff(rows) - 1) * self._image_bytes > _GAP_BYTES
        breaks = np.flatnonzero(far | (np.diff(rows // self._window) > 0)) + 1
        return np.split(rows, breaks) if len(rows) else []

    def _read_nearby(self, name: str, stack: Stack, rows: Array) -> Array:
        with reading(name):
            images = stack[rows[0] : rows[-1] + 1][rows - rows[0]]
        images = images.astype(np.uint8) if self._as_bytes else to_supported_type(images)
        if images.dtype.kind == "f" and not np.isfinite(images).all():
            for row, image in zip(rows, images, strict=True):
                check_finite(f"image {row} of {name}", image)
        if images.ndim == 3:
            return images
        if self._channels_first:
            images = np.moveaxis(images, 1, -1)
        if images.shape[-1] == 4:
            images = np.stack([flatten_alpha(image) for image in images])
        return np.ascontiguousarray(images[..., 0] if images.shape[-1] == 1 else images)

    def _all_blocks(self) -> Iterator[Array]:
        for name, stack in self._stacks.items():
            for start in range(0, stack.shape[0], self._window):
                with reading(name):
                    block = stack[start : start + self._window]
                yield block


def _has_channels_first(image_shape: tuple[int, ...]) -> bool:
    return len(image_shape) == 3 and image_shape[-1] not in _CHANNEL_COUNTS


def _check_stack(name: str, stack: Stack) -> None:
    if stack.dtype.kind not in "buif":
        raise InputError(f"{name} holds {stack.dtype} values: pixels must be real numbers")
    shape = stack.shape[1:]
    sides, channels = (shape[1:], shape[:1]) if _has_channels_first(shape) else (shape[:2], shape[2:])
    one_colour_image = len(shape) == 2 and shape[1] == 3 and shape[0] > 8
    known = len(sides) == 2 and channels in [(), *((count,) for count in _CHANNEL_COUNTS)]
    if not known or one_colour_image or stack.shape[0] == 0:
        raise InputError(
            f"{name} has shape {stack.shape}, but images must be (n, H, W), (n, H, W, C) or (n, C, H, W), "
            "with 1, 3 or 4 channels: reshape flattened images, and save a single one as image[None]"
        )
    check_count(name, stack.shape[0])
    check_size(name, *sides)
