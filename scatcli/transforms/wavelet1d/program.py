"""Turns the cascade's steps into the kernel's instructions, for signals up to some length."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR
from scatcli.transforms.wavelet1d import kernel
from scatcli.transforms.wavelet1d.blocks import BLOCK, TAP, VECTORS
from scatcli.transforms.wavelet1d.cascade import (
    INPUT,
    Averaging,
    Filtering,
    Halving,
    Map,
    margins,
    padded_reach,
    plan,
)
from scatcli.transforms.wavelet1d.filters import Smoother
from scatcli.transforms.wavelet1d.settings import Settings


class Program:
    """The instructions for one layout, the tables that they point to, and the size of their arena."""

    def __init__(self, settings: Settings, longest: int, width: int) -> None:
        steps = plan(settings)
        self._longest, self._width, self._sample = longest, width, width * FLOAT
        self._margins = margins(steps, LANES)
        self._level_margins: dict[int, int] = defaultdict(int)
        for signal, margin in self._margins.items():
            self._level_margins[signal.level] = max(self._level_margins[signal.level], margin)
        self._places: dict[Hashable, tuple[int, int]] = {}
        self._dealt: set[tuple[Map, int]] = set()
        self._tap_lists: dict[Hashable, Array] = {}
        self._tables: dict[Smoother, Array] = {}
        self._rows: list[tuple[int, ...]] = []
        # A last block reads a few strides too far, and so may dealing. Both ends leave room for that.
        strides = [2 * step.stride for step in steps if isinstance(step, Filtering)]
        overrun = self._room(VECTORS * max(strides, default=2))
        # The arena starts with one path's frames. Global pooling may take four a hop.
        self.arena_bytes = self._room(longest // max(settings.hop // 4, 1) + 1) + overrun

        self._add(kernel.MIRROR, INPUT)
        for step in steps:
            if isinstance(step, Averaging):
                self._add(kernel.AVERAGE, step.source, path=step.path, **self._smoother(step))
            elif isinstance(step, Halving):
                self._add(
                    kernel.HALVE, step.target, **self._filter(step, step.stride), **self._smoother(step)
                )
            elif step.phase is not None:
                self._add(kernel.RECTIFY, step.target, **self._filter(step, step.stride))
                self._add(kernel.MIRROR, step.target)
            elif step.midpoint_weights is not None:
                self._add_interpolated(step, step.midpoint_weights)
            else:
                self._add(kernel.MODULUS, step.target, **self._filter(step, step.stride))
        self.arena_bytes += overrun
        self.instructions = np.array(self._rows, kernel.INSTRUCTION)

    def _add(self, kind: int, signal: Map, **fields: int) -> None:
        own = {"kind": kind, "level": signal.level, "margin": self._margins[signal]}
        fields = own | {"target": self._place(signal)[0]} | fields
        self._rows.append(tuple(fields.get(name, 0) for name in kernel.INSTRUCTION.names or ()))

    def _add_interpolated(self, step: Filtering, weights: Array) -> None:
        """Filter at twice the stride, from as many samples before the start as the midpoints need."""
        level, early = step.target.level + 1, len(weights)
        margin = self._margins[step.target] // 2 + 2 * early + 1
        start, pitch = self._reserve(("parts", level, margin), 2, self._longest >> level, margin)
        taps = self._filter(step, 2 * step.stride, early)
        self._add(kernel.PARTS, step.target, level=level, margin=margin, target=start, pitch=pitch, **taps)

        offsets = np.arange(early) * self._sample
        self._tap_lists.setdefault(id(weights), _taps(-offsets, offsets + self._sample, weights))
        taps = self._tap_fields(id(weights))
        self._add(kernel.DOUBLE, step.target, source=start + early * self._sample, pitch=pitch, **taps)

    def _room(self, samples: int) -> int:
        """The bytes for so many samples, in whole blocks."""
        return -(-samples * self._width // BLOCK) * BLOCK * FLOAT

    def _reserve(self, key: Hashable, rows: int, samples: int, margin: int) -> tuple[int, int]:
        """Where sample 0 of the first row lies, and the bytes between rows. Equal keys share them."""
        if key not in self._places:
            # Whole blocks are computed, so each row has room to be overrun.
            spare = self._room(margin + 1) + 2 * BLOCK * FLOAT
            pitch = self._room(samples + 1) + 2 * spare
            self._places[key] = self.arena_bytes + spare, pitch
            self.arena_bytes += pitch * rows
        return self._places[key]

    def _place(self, signal: Map, rows: int = 1) -> tuple[int, int]:
        """The place of a map, or of its copy dealt into `rows`."""
        samples, margin = self._longest >> signal.level, self._level_margins[signal.level]
        return self._reserve((signal.layer, signal.level, rows), rows, samples // rows, margin // rows)

    def _filter(self, step: Halving | Filtering, stride: int, early: int = 0) -> dict[str, int]:
        """Deal the step's source if need be, and list its taps for an output `early` samples before 0."""
        rows = stride if self._width == 1 else 1
        start, pitch = self._place(step.source, rows)
        if rows > 1 and (step.source, rows) not in self._dealt:
            self._dealt.add((step.source, rows))
            source = self._place(step.source)[0]
            self._add(kernel.DEAL, step.source, source=source, target=start, stride=rows, pitch=pitch)

        key = start, early, step.smoother if isinstance(step, Halving) else (id(step.weights), step.phase)
        if key not in self._tap_lists:
            distances, weights = _one_side(step)
            before, after = (
                start + offsets % rows * pitch + offsets // rows * self._sample
                for offsets in (-early * stride - distances, -early * stride + distances)
            )
            self._tap_lists[key] = _taps(before, after, weights)
        return {"step": stride // rows * VECTOR, **self._tap_fields(key)}

    def _tap_fields(self, key: Hashable) -> dict[str, int]:
        return {"taps": self._tap_lists[key].ctypes.data, "tap_count": len(self._tap_lists[key])}

    def _smoother(self, step: Halving | Averaging) -> dict[str, int]:
        reach = padded_reach(step.smoother, LANES)
        if step.smoother not in self._tables:
            padding = reach - step.smoother.reach
            table = np.pad(step.smoother.table, [(0, 0), (padding, padding)])
            self._tables[step.smoother] = table.astype(np.float32)
        address = self._tables[step.smoother].ctypes.data
        return {"source": self._place(step.source)[0], "table": address, "reach": reach}


def _taps(before: Array, after: Array, weights: Array) -> Array:
    return np.rec.fromarrays([before, after, weights.real, weights.imag], TAP)


def _one_side(step: Halving | Filtering) -> tuple[Array, Array]:
    """A filter's distances from its centre, with their weights. The smallest are summed first."""
    reach = len(step.weights) // 2
    weights, distances = step.weights[reach:], np.arange(reach, -1, -1)
    if isinstance(step, Halving):
        distances = np.append(distances[::2], 0)  # its weights at even distances are zero
    elif step.phase is not None:
        weights = weights.real * np.cos(step.phase) + 1j * weights.imag * np.sin(step.phase)
    # The centre is read as both samples of its tap.
    return distances, weights[distances] / np.where(distances, 1, 2)
