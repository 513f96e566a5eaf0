"""The compiled interpreter that runs a cascade.

A sample is `width` floats. With a width of LANES, each lane holds a signal. With a width of 1, a vector
holds consecutive samples of one signal, and a filter with a stride reads a copy of its source that has
been dealt into rows. Both layouts do the same arithmetic, so they give the same bits.
"""

from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine import simd
from scatcli.transforms.engine.compiling import compiled, helper
from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR
from scatcli.transforms.wavelet1d import blocks, filters
from scatcli.transforms.wavelet1d.blocks import BLOCK, VECTORS
from scatcli.transforms.wavelet1d.filters import FRACTION_BITS, FRACTIONS

DEAL, HALVE, MODULUS, PARTS, DOUBLE, RECTIFY, MIRROR, AVERAGE = range(8)

INSTRUCTION = np.dtype(
    [
        (name, np.int64)
        for name in (
            "kind",
            *("source", "target"),  # the bytes from the arena's start to each map's sample 0
            *("level", "margin"),  # of the map that is written or, for DEAL and AVERAGE, read
            *("taps", "tap_count", "step"),  # a filter's address and length, and the step of its blocks
            *("table", "reach"),  # a smoother's address and reach
            "stride",  # the rows into which DEAL deals
            "pitch",  # the bytes between those rows, or between a map's real and imaginary parts
            "path",
        )
    ]
)


@helper
def _mirrored(instant: int, end: int) -> int:
    """The instant in [0, end] whose value a signal, reflected at both, repeats at `instant`."""
    if instant > 2 * end:
        instant = instant % (2 * end) if end else 0
    return min(instant, 2 * end - instant)


@helper
def _mirror_end(op: Any, target: int, count: int, end: int, width: int) -> None:
    """Fill the margin after `count` samples with the samples nearest to their mirror images."""
    level, size = op.level, width * FLOAT
    for index in range(count, count + op.margin):
        nearest = (_mirrored(index << level, end) + (1 << level >> 1)) >> level
        blocks.copy_sample(target + nearest * size, target + index * size, width)


@helper
def _mirror_start(target: int, margin: int, width: int) -> None:
    if width == 1:
        for done in range(0, margin, LANES):
            blocks.copy_reversed(target + (done + 1) * FLOAT, target - (done + LANES) * FLOAT)
    else:
        for offset in range(VECTOR, (margin + 1) * VECTOR, VECTOR):
            blocks.copy_sample(target + offset, target - offset, LANES)


@helper
def _smooth_at(source: int, table: int, reach: int, centre: int, target: int, width: int) -> None:
    """One output of a smoother. `centre` counts fractions of a sample."""
    first = source + ((centre >> FRACTION_BITS) + 1 - reach) * width * FLOAT
    weights = table + (centre & FRACTIONS - 1) * 2 * reach * FLOAT
    if width == 1:
        blocks.dot(first, weights, 2 * reach // LANES, target)
    else:
        blocks.dot_in_lanes(first, weights, 2 * reach // LANES, target)


@helper
def _deal(op: Any, source: int, target: int, count: int) -> None:
    """Sample i goes to row i % stride and column i // stride."""
    stride, pitch = op.stride, op.pitch
    first, stop = -op.margin // stride * FLOAT, ((count + op.margin) // stride + 1) * FLOAT
    if stride == 2:
        for column in range(first, stop, VECTOR):
            blocks.deal(source + 2 * column, target + column, target + pitch + column)
        return
    for row in range(stride):
        for column in range(first, stop, FLOAT):
            blocks.copy_sample(source + column * stride + row * FLOAT, target + row * pitch + column, 1)


@helper
def _halve(op: Any, base: int, count: int, end: int, width: int) -> None:
    # Read once: after each store, the compiler would have to assume that `op` had changed.
    source, target, level, table, reach = base + op.source, base + op.target, op.level, op.table, op.reach
    taps, tap_count, step = op.taps, op.tap_count, op.step
    for block in range(_blocks(count, width)):
        blocks.smooth(base + block * VECTORS * step, step, taps, tap_count, target + block * BLOCK * FLOAT)
    # The signal's end falls between samples, and so do the mirror images of the margin.
    for index in range(count, count + op.margin):
        centre = ((_mirrored(index << level, end) << FRACTION_BITS) + (1 << level >> 2)) >> (level - 1)
        _smooth_at(source, table, reach, centre, target + index * width * FLOAT, width)


@helper
def _filter(op: Any, base: int, count: int, width: int) -> None:
    kind, taps, tap_count, step, pitch = op.kind, op.taps, op.tap_count, op.step, op.pitch
    source, target, outputs = base, base + op.target, count + op.margin
    if kind == MODULUS:
        for _ in range(_blocks(outputs, width)):
            blocks.modulus(source, step, taps, tap_count, target)
            source, target = source + VECTORS * step, target + VECTORS * VECTOR
    elif kind == PARTS:
        for _ in range(_blocks(outputs, width)):
            blocks.both_parts(source, step, taps, tap_count, target, pitch)
            source, target = source + VECTORS * step, target + VECTORS * VECTOR
    elif kind == DOUBLE:
        source += op.source
        for _ in range(_blocks((outputs + 1) // 2, width)):
            blocks.doubled_modulus(source, VECTOR, taps, tap_count, target, pitch, width)
            source, target = source + VECTORS * VECTOR, target + 2 * VECTORS * VECTOR
    else:
        for _ in range(_blocks(count + 1, width)):
            blocks.rectified(source, step, taps, tap_count, target)
            source, target = source + VECTORS * step, target + VECTORS * VECTOR


@helper
def _blocks(samples: int, width: int) -> int:
    return (samples * width + BLOCK - 1) // BLOCK


@helper
def _average(op: Any, base: int, first_centre: float, hop: float, frames: int, width: int) -> None:
    """Leave a path's frames at the start of the arena."""
    source, table, reach, scale = base + op.source, op.table, op.reach, FRACTIONS / (1 << op.level)
    for frame in range(frames):
        centre = int((first_centre + frame * hop) * scale + 0.5)
        _smooth_at(source, table, reach, centre, base + frame * width * FLOAT, width)


@compiled(blocks, filters, simd, nogil=True)
def run(
    program: Array,
    width: int,
    arena: Array,
    signals: Array,
    output: Array,
    column: int,
    first_centre: float,
    hop: float,
    frames: int,
    pooled: bool,
) -> None:
    """Write the frames of (n, length) `signals` to `output` from `column` on, or their mean."""
    base, end = int(np.int64(arena.ctypes.data)), signals.shape[1] - 1
    loaded = arena[program[0].target // FLOAT :]
    for first in range(0, len(signals), width):
        for lane in range(width):
            signal = signals[min(first + lane, len(signals) - 1)]
            for index in range(end + 1):
                loaded[np.uint64(index * width + lane)] = signal[index]
        for op in program:
            count, target = (end >> op.level) + 1, base + op.target
            if op.kind == DEAL:
                _deal(op, base + op.source, target, count)
            elif op.kind == HALVE:
                _halve(op, base, count, end, width)
                _mirror_start(target, op.margin, width)
            elif op.kind == MIRROR:
                _mirror_end(op, target, count, end, width)
                _mirror_start(target, op.margin, width)
            elif op.kind != AVERAGE:
                _filter(op, base, count, width)
                if op.kind in (MODULUS, DOUBLE):
                    _mirror_start(target, op.margin, width)
            else:
                _average(op, base, first_centre, hop, frames, width)
                # Halvings ring a little, but the average of a modulus is never negative.
                path, least = op.path, np.float32(0 if op.path else -np.inf)
                for lane in range(min(width, len(signals) - first)):
                    total = 0.0
                    for frame in range(frames):
                        value = max(arena[np.uint64(frame * width + lane)], least)
                        if pooled:
                            total += np.float64(value)
                        else:
                            output[first + lane, path, column + frame] = value
                    if pooled:
                        output[first + lane, path, column] = total / frames
