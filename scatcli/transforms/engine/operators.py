"""Filters, boundary and sampling along one axis, combined into the banded operators that backends apply.

Positions are measured from the centre of the axis, in half samples, so that they are whole numbers.
The loops over positions are compiled, because a folder may hold a new size in every file.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine.compiling import compiled, helper
from scatcli.transforms.engine.filters import Phases, Taps, fold, halving
from scatcli.transforms.engine.settings import halved


@dataclass(frozen=True, eq=False)
class Operator:
    """Applies taps at the output positions, to values that are stored at the input positions."""

    taps: Taps
    input_positions: Array  # ascending
    output_positions: Array
    mirror: int = 0  # the position of the edges at which the signal is reflected; 0 if it is 0 beyond them

    @property
    def inputs(self) -> int:
        return len(self.input_positions)

    @property
    def outputs(self) -> int:
        return len(self.output_positions)

    def index(self, group: int = 1, step: int = 1) -> Array:
        """The two inputs that each pair of taps reads for each output, as (groups, pairs, group, 2).

        An entry is the input's number times `step`. The number `inputs` stands for a zero. The outputs
        come in groups, and the last output is repeated to fill the last group.
        """
        return _index(
            self.input_positions, self.output_positions, self.taps.offsets, self.mirror, group, step
        )

    def bands(self, group: int, unit: int) -> tuple[Array, Array]:
        """A single filter as dense rows, in which the taps that meet the same input are added up.

        For each group of outputs, it gives the number of the first input, and (width, group) float32 weights.
        The last output is repeated until the number of groups is a multiple of `unit`.
        """
        padded = np.minimum(np.arange(self.outputs + -self.outputs % (group * unit)), self.outputs - 1)
        index = _index(
            self.input_positions, self.output_positions[padded], self.taps.offsets, self.mirror, group, 1
        )
        return _bands(index, self.taps.weights, self.inputs)


class LevelFilter(NamedTuple):
    """Taps that read one level of a signal's pyramid."""

    level: int
    taps: Taps
    halvings: int  # log2 of the stride of its outputs, in samples of level 0


def phases(length: int, level: int, halvings: int) -> Phases:
    """The phases of the halvings down to `level`, and then of a filter with the stride 2^halvings."""
    steps = [(finer, finer + 1) for finer in range(level)] + [(level, halvings)]
    return tuple(
        (_last_position(length, after) - _last_position(length, before)) % (2 << before) != 0
        for before, after in steps
    )


@lru_cache(maxsize=256)
def pyramid_operators(length: int, boundary: str, readers: tuple[LevelFilter, ...]) -> list[Operator]:
    """The halvings that build the pyramid of one axis, finest first, and then an operator for each reader.

    A level stores just the positions that are read from it. They may lie beyond the signal, since
    smoothing spreads it outwards. A position and its mirror image are stored once.
    """
    depth = max(reader.level for reader in readers)
    mirror = length if boundary == "reflect" else 0
    smoothers = [
        _halving_taps(level, between) for level, between in enumerate(phases(length, depth, depth)[:-1])
    ]
    outputs = [_grid(length, reader.halvings) for reader in readers]

    # What a level must store depends on what the next one does, so the coarsest comes first.
    stored = {0: _grid(length, 0)}
    for level in range(depth, 0, -1):
        reach = length - 1 + sum(int(taps.offsets[-1]) for taps in smoothers[:level])
        is_read = np.zeros(2 * reach + 1, bool)
        for reader, positions in zip(readers, outputs, strict=True):
            if reader.level == level:
                _mark_reads(is_read, positions, reader.taps.offsets, mirror)
        if level < depth:
            _mark_reads(is_read, stored[level + 1], smoothers[level].offsets, mirror)
        stored[level] = is_read.nonzero()[0] - reach

    pyramid = [Operator(smoothers[level], stored[level], stored[level + 1], mirror) for level in range(depth)]
    return pyramid + [
        Operator(reader.taps, stored[reader.level], positions, mirror)
        for reader, positions in zip(readers, outputs, strict=True)
    ]


def whole_axis(values: Array) -> Operator:
    """One output, from (length, filters) symmetric or antisymmetric weights."""
    return Operator(fold(values), _grid(len(values), 0), np.zeros(1, np.int64))


@lru_cache(maxsize=512)
def mean(length: int) -> Operator:
    return whole_axis(np.full((length, 1), 1 / length))


@lru_cache
def _halving_taps(level: int, between: bool) -> Taps:
    return fold(halving(between)[:, None], 2**level)


def _last_position(length: int, halvings: int) -> int:
    return (halved(length, halvings) - 1) << halvings


def _grid(length: int, halvings: int) -> Array:
    """The centred positions of every 2^halvings-th sample."""
    last = _last_position(length, halvings)
    return np.arange(-last, last + 1, 2 << halvings)


@helper
def _reflected(position: int, mirror: int) -> int:
    if mirror == 0 or abs(position) <= mirror:
        return position
    return mirror - abs((position + mirror) % (4 * mirror) - 2 * mirror)


@compiled()
def _mark_reads(is_read: Array, outputs: Array, offsets: Array, mirror: int) -> None:
    """Mark the positions that the taps read. The middle of `is_read` is position 0."""
    reach = len(is_read) // 2
    for output in outputs:
        for offset in offsets:
            for sign in (-1, 1):
                position = _reflected(output + sign * offset, mirror)
                if abs(position) <= reach:
                    is_read[reach + position] = True


@compiled()
def _index(inputs: Array, outputs: Array, offsets: Array, mirror: int, group: int, step: int) -> Array:
    lowest, highest, zero = inputs[0], inputs[-1], len(inputs) * step
    entry_at = np.full(highest - lowest + 1, zero)
    for number, position in enumerate(inputs):
        entry_at[position - lowest] = number * step

    table = np.empty((-(-len(outputs) // group), len(offsets), group, 2), np.int64)
    for block in range(len(table)):
        for member in range(group):
            output = outputs[min(block * group + member, len(outputs) - 1)]
            for pair in range(len(offsets)):
                for side in range(2):
                    position = _reflected(output + (2 * side - 1) * offsets[pair], mirror)
                    is_stored = lowest <= position <= highest
                    table[block, pair, member, side] = entry_at[position - lowest] if is_stored else zero
    return table


@compiled()
def _bands(index: Array, weights: Array, inputs: int) -> tuple[Array, Array]:
    starts, width = np.full(len(index), inputs), 1
    for block in range(len(index)):
        last = 0
        for number in index[block].flat:
            if number < inputs:
                starts[block], last = min(starts[block], number), max(last, number)
        width = max(width, last + 1 - starts[block])

    bands = np.zeros((len(index), width, index.shape[2]), np.float32)
    for block in range(len(index)):
        starts[block] = min(starts[block], inputs - width)
        for pair in range(len(weights)):
            for member in range(index.shape[2]):
                for number in index[block, pair, member]:
                    if number < inputs:
                        bands[block, number - starts[block], member] += weights[pair, 0]
    return starts, bands
