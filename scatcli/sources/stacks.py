"""Samples that are the rows of arrays, on disk or in memory."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.sources.axes import SAMPLE_AXES, kind_of_axes
from scatcli.sources.dataset import Samples
from scatcli.sources.failures import reading

MAX_SAMPLES = 50_000_000
_WINDOW_BYTES = 1 << 24  # the most that one read spans, which bounds resident memory
_GAP_BYTES = 1 << 16  # reading through a gap this small is cheaper than starting another read


class Stack(Protocol):
    """An array that can be sliced: NumPy's, h5py's, or a mapped file."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, slices: slice | tuple[slice, ...], /) -> Array: ...


def check_count(name: object, count: int) -> None:
    if count > MAX_SAMPLES:
        raise InputError(
            f"{name} claims {count:,} samples, above the limit of {MAX_SAMPLES:,}: "
            "replace the file if it is damaged, or else split it"
        )


class StackedSamples(Samples):
    """Stacks of equally shaped samples, one after another. Their names are for messages.

    Whatever the stored `axes`, rows are read as (n, T), (n, H, W) or (n, D, H, W), with any channels last.
    A kind of data overrides `convert` to apply its own rules.
    """

    def __init__(self, stacks: Mapping[str, Stack], axes: str) -> None:
        self.axes = axes
        self.notes: list[str] = []
        self._stacks = stacks
        self._order = [axes.index(axis) for axis in f"N{SAMPLE_AXES[kind_of_axes(axes)]}C" if axis in axes]
        for name, stack in stacks.items():
            _check_stack(name, stack, axes)
        layouts = {
            (tuple(stack.shape[axis] for axis in self._order[1:]), stack.dtype) for stack in stacks.values()
        }
        if len(layouts) > 1:
            found = "; ".join(f"{name} is {stack.dtype} {stack.shape}" for name, stack in stacks.items())
            raise InputError(f"the parts differ in size or type ({found}): save them alike")
        self.sample_shape, self.dtype = layouts.pop()
        self.counts = [stack.shape[self._order[0]] for stack in stacks.values()]
        self._sample_bytes = math.prod(self.sample_shape) * self.dtype.itemsize
        self._window = max(1, _WINDOW_BYTES // self._sample_bytes)

    def __len__(self) -> int:
        return sum(self.counts)

    def ids(self) -> Array:
        """Each sample's index, as text."""
        return np.arange(len(self)).astype(f"U{len(str(len(self)))}")

    def convert(self, samples: Array, name: str, rows: Array) -> Array:
        """What `read` gives for the stored values at `rows` of the stack `name`."""
        return samples

    def read(self, rows: Array) -> Array:
        wanted, order = np.unique(np.asarray(rows, dtype=np.int64), return_inverse=True)
        if len(wanted) == 0:
            return self.read(np.array([0]))[:0]
        if wanted[0] < 0 or wanted[-1] >= len(self):
            raise IndexError(f"rows must be from 0 to {len(self) - 1}")
        blocks: list[Array] = []
        for name, count in zip(self._stacks, self.counts, strict=True):
            for run in self._nearby_runs(wanted[(wanted >= 0) & (wanted < count)]):
                stored = self._read_range(name, run[0], run[-1] + 1)[run - run[0]]
                blocks.append(self.convert(stored, name, run))
            wanted = wanted - count
        samples = np.ascontiguousarray(np.concatenate(blocks))
        return samples if np.array_equal(order, np.arange(len(order))) else samples[order]

    def stored_blocks(self) -> Iterator[Array]:
        """Every sample as stored, a few megabytes at a time."""
        for name, count in zip(self._stacks, self.counts, strict=True):
            for start in range(0, count, self._window):
                yield self._read_range(name, start, start + self._window)

    def _nearby_runs(self, rows: Array) -> list[Array]:
        far = (np.diff(rows) - 1) * self._sample_bytes > _GAP_BYTES
        breaks = np.flatnonzero(far | (np.diff(rows // self._window) > 0)) + 1
        return np.split(rows, breaks) if len(rows) else []

    def _read_range(self, name: str, start: int, stop: int) -> Array:
        slices = tuple(slice(start, stop) if axis == "N" else slice(None) for axis in self.axes)
        with reading(name):
            return self._stacks[name][slices].transpose(self._order)


def _check_stack(name: str, stack: Stack, axes: str) -> None:
    if stack.dtype.kind not in "buif":
        raise InputError(f"{name} holds {stack.dtype} values: samples must be real numbers")
    if len(stack.shape) != len(axes) or 0 in stack.shape:
        raise InputError(f"{name} has shape {stack.shape}, but needs the axes {axes}, none of them empty")
    check_count(name, stack.shape[axes.index("N")])
