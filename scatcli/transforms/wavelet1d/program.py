"""Turns the cascade's steps into the kernel's instructions, for signals up to some length."""

from collections import defaultdict

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine.simd import FLOAT, LANES
from scatcli.transforms.wavelet1d import kernel
from scatcli.transforms.wavelet1d.blocks import BLOCK, TAP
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
    """The instructions, the tables that they point to, and the size of the arena that they need."""

    def __init__(self, settings: Settings, longest: int) -> None:
        steps = plan(settings)
        self._longest, self._margins = longest, margins(steps, LANES)
        self._level_margins: dict[tuple[int, int], int] = defaultdict(int)
        for signal, margin in self._margins.items():
            key = signal.layer, signal.level
            self._level_margins[key] = max(self._level_margins[key], margin)
        self._places: dict[tuple[int, int, int], tuple[int, int]] = {}
        self._dealt: set[tuple[Map, int]] = set()
        self._tap_lists: dict[tuple[object, ...], Array] = {}
        self._tables: dict[Smoother, Array] = {}
        self._rows: list[tuple[int, ...]] = []
        self.arena_floats = _whole_blocks(
            longest // max(settings.hop // 4, 1) + 1
        )  # it starts with one path's frames

        self._add(kernel.LOAD, INPUT, target=self._place(INPUT)[0])
        for step in steps:
            source = self._place(step.source)[0]
            if isinstance(step, Averaging):
                self._add(kernel.AVERAGE, step.source, source=source, path=step.path, **self._table(step))
                continue
            fields = {"source": source, "target": self._place(step.target)[0], **self._taps(step)}
            if isinstance(step, Halving):
                self._add(kernel.HALVE, step.target, **fields, **self._table(step))
            else:
                self._add(kernel.MODULUS if step.phase is None else kernel.RECTIFY, step.target, **fields)
        self.instructions = np.array(self._rows, kernel.INSTRUCTION)

    def _add(self, kind: int, signal: Map, **fields: int) -> None:
        fields |= {"kind": kind, "level": signal.level, "margin": self._margins[signal]}
        self._rows.append(tuple(fields.get(name, 0) for name in kernel.INSTRUCTION.names or ()))

    def _place(self, signal: Map, stride: int = 1) -> tuple[int, int]:
        """Where sample 0 lies once the map is dealt into `stride` rows, and the rows' distance."""
        key = signal.layer, signal.level, stride
        if key not in self._places:
            # Whole blocks are computed, so each row has room to be overrun.
            margin = _whole_blocks(self._level_margins[signal.layer, signal.level] // stride + 1) + BLOCK
            pitch = _whole_blocks((self._longest >> signal.level) // stride + 1) + 2 * margin
            self._places[key] = self.arena_floats + margin, pitch
            self.arena_floats += pitch * stride
        return self._places[key]

    def _taps(self, step: Halving | Filtering) -> dict[str, int]:
        """Deal the step's source if need be, and list the step's taps on it."""
        stride = 2 ** (step.target.level - step.source.level)
        start, pitch = self._place(step.source, stride)
        if stride > 1 and (step.source, stride) not in self._dealt:
            self._dealt.add((step.source, stride))
            source = self._place(step.source)[0]
            self._add(kernel.DEAL, step.source, source=source, target=start, stride=stride, pitch=pitch)
        key = (start, step.smoother) if isinstance(step, Halving) else (start, id(step.weights), step.phase)
        if key not in self._tap_lists:
            distances, weights = _one_side(step)
            taps = self._tap_lists[key] = np.zeros(len(distances), TAP)
            for name, offsets in (("before", -distances), ("after", distances)):
                taps[name] = (start + offsets % stride * pitch + offsets // stride) * FLOAT
            taps["real"], taps["imaginary"] = weights.real, weights.imag
        return {"taps": self._tap_lists[key].ctypes.data, "tap_count": len(self._tap_lists[key])}

    def _table(self, step: Halving | Averaging) -> dict[str, int]:
        reach = padded_reach(step.smoother, LANES)
        if step.smoother not in self._tables:
            padding = reach - step.smoother.reach
            table = np.pad(step.smoother.table, [(0, 0), (padding, padding)])
            self._tables[step.smoother] = table.astype(np.float32)
        return {"table": self._tables[step.smoother].ctypes.data, "reach": reach}


def _one_side(step: Halving | Filtering) -> tuple[Array, Array]:
    """A filter's distances from its centre, with their weights. The smallest are summed first."""
    if isinstance(step, Halving):
        weights = step.smoother.table[0, step.smoother.reach - 1 :]
        distances = np.array([*range(step.smoother.reach - 1, 0, -2), 0])  # the other weights are zero
    else:
        weights, distances = step.weights[step.reach :], np.arange(step.reach, -1, -1)
        if step.phase is not None:
            weights = weights.real * np.cos(step.phase) + 1j * weights.imag * np.sin(step.phase)
    # The centre is read as both samples of its tap.
    return distances, weights[distances] / np.where(distances, 1, 2)


def _whole_blocks(count: int) -> int:
    return count + -count % BLOCK
