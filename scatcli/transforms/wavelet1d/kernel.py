"""The compiled interpreter that runs a cascade on one signal at a time.

Maps lie in an arena, and are named by the index of their sample 0. A filter with a stride reads a
copy of its source that has been dealt into `stride` rows, so that its vectors are contiguous.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from scatcli.arrays import Array
from scatcli.transforms.engine.simd import FLOAT, LANES
from scatcli.transforms.wavelet1d import blocks
from scatcli.transforms.wavelet1d.blocks import BLOCK
from scatcli.transforms.wavelet1d.filters import FRACTION_BITS, FRACTIONS

LOAD, DEAL, HALVE, MODULUS, RECTIFY, AVERAGE = range(6)

# `level` and `margin` are those of the map that is written or, for DEAL and AVERAGE, read.
# `taps` and `table` are addresses, and `pitch` is the distance between dealt rows.
INSTRUCTION = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("kind", "source", "target", "level", "margin", "stride", "pitch"),
            *("taps", "tap_count", "table", "reach", "path"),
        )
    ]
)

_helper = register_jitable(error_model="numpy", forceinline=True)


@_helper
def _mirrored(instant: int, end: int) -> int:
    """The instant in [0, end] whose value a signal, reflected at both, repeats at `instant`."""
    if instant > 2 * end:
        instant = instant % (2 * end) if end else 0
    return min(instant, 2 * end - instant)


@_helper
def _mirror_end(arena: Array, target: int, level: int, count: int, margin: int, end: int) -> None:
    """Fill the margin after `count` samples with the nearest samples to their mirror images."""
    for index in range(count, count + margin):
        arena[target + index] = arena[target + (_mirrored(index << level, end) + (1 << level >> 1) >> level)]


@_helper
def _mirror_start(target: int, margin: int) -> None:
    for done in range(0, margin, LANES):
        blocks.copy_reversed(target + (done + 1) * FLOAT, target - (done + LANES) * FLOAT)


@_helper
def _smooth_at(source: int, table: int, reach: int, centre: int, target: int) -> None:
    """One output of a smoother. `centre` counts fractions of a sample."""
    weights = table + (centre & FRACTIONS - 1) * 2 * reach * FLOAT
    blocks.dot(source + ((centre >> FRACTION_BITS) + 1 - reach) * FLOAT, weights, 2 * reach // LANES, target)


@_helper
def _deal(op: Any, arena: Array, base: int, count: int) -> None:
    """Sample i goes to row i % stride and column i // stride."""
    source, target, stride, pitch = op.source, op.target, op.stride, op.pitch
    first, stop = -op.margin // stride, (count + op.margin) // stride + 1
    if stride == 2:
        for column in range(first, stop, LANES):
            even = base + (target + column) * FLOAT
            blocks.deal(base + (source + 2 * column) * FLOAT, even, even + pitch * FLOAT)
        return
    for row in range(stride):
        for column in range(first, stop):
            arena[target + row * pitch + column] = arena[source + column * stride + row]


@_helper
def _halve(op: Any, base: int, count: int, end: int) -> None:
    source, target, level = base + op.source * FLOAT, base + op.target * FLOAT, op.level
    taps, tap_count, table, reach = op.taps, op.tap_count, op.table, op.reach
    for offset in range(0, count * FLOAT, BLOCK * FLOAT):
        blocks.smooth(base + offset, taps, tap_count, target + offset)
    # The signal's end falls between samples, and so do the mirror images of the margin.
    for index in range(count, count + op.margin):
        centre = (_mirrored(index << level, end) << FRACTION_BITS) + (1 << level >> 2) >> level - 1
        _smooth_at(source, table, reach, centre, target + index * FLOAT)


@_helper
def _average(op: Any, base: int, first_centre: float, hop: float, frames: int) -> None:
    source, target, table, reach = base + op.source * FLOAT, base + op.target * FLOAT, op.table, op.reach
    scale = FRACTIONS / (1 << op.level)
    for frame in range(frames):
        centre = int((first_centre + frame * hop) * scale + 0.5)
        _smooth_at(source, table, reach, centre, target + frame * FLOAT)


@numba.njit(nogil=True, error_model="numpy")
def run(
    program: Array,
    arena: Array,
    signals: Array,
    output: Array,
    column: int,
    first_centre: float,
    hop: float,
    frames: int,
    weight: float,
) -> None:
    """Write the frames of (n, length) `signals` to `output` from `column` on, or their weighted sum."""
    base, end = int(np.int64(arena.ctypes.data)), signals.shape[1] - 1
    for number in range(len(signals)):
        for op in program:
            kind, count, target = op.kind, (end >> op.level) + 1, base + op.target * FLOAT
            taps, tap_count = op.taps, op.tap_count
            if kind == DEAL:
                _deal(op, arena, base, count)
                continue
            if kind == AVERAGE:
                _average(op, base, first_centre, hop, frames)
                # Halvings ring a little, but the average of a modulus is never negative.
                least, total, averages = np.float32(0 if op.path else -np.inf), 0.0, op.target
                if weight:
                    for frame in range(frames):
                        total += float(max(arena[averages + frame], least))
                    output[number, op.path, column] = total * weight
                else:
                    for frame in range(frames):
                        output[number, op.path, column + frame] = max(arena[averages + frame], least)
                continue
            if kind == LOAD:
                loaded = arena[op.target :]
                for index in range(count):
                    loaded[index] = signals[number, index]
                _mirror_end(arena, op.target, 0, count, op.margin, end)
            elif kind == HALVE:
                _halve(op, base, count, end)
            elif kind == MODULUS:
                for offset in range(0, (count + op.margin) * FLOAT, BLOCK * FLOAT):
                    blocks.modulus(base + offset, taps, tap_count, target + offset)
            else:
                for offset in range(0, (count + 1) * FLOAT, BLOCK * FLOAT):
                    blocks.rectified(base + offset, taps, tap_count, target + offset)
                _mirror_end(arena, op.target, op.level, count, op.margin, end)
            _mirror_start(target, op.margin)
