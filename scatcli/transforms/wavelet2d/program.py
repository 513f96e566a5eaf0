"""The CPU backend: it records the cascade as instructions for the kernel, and lays out its memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR
from scatcli.transforms.wavelet2d import kernel
from scatcli.transforms.wavelet2d.blocks import GROUP
from scatcli.transforms.wavelet2d.cascade import Cascade
from scatcli.transforms.wavelet2d.operators import Filtering, Operator, morlet_corrections, oblique_pairs
from scatcli.transforms.wavelet2d.settings import Path, Settings, Shape


class Signal(NamedTuple):
    offset: int  # bytes into the arena
    lines: int
    length: int
    transposed: bool  # whether the lines run down the image's columns

    @property
    def stride(self) -> int:
        # Whole groups and the zero. The count is odd, so lines do not compete for the same cache sets.
        return (_padded(self.length) + 1) * VECTOR

    @property
    def size(self) -> int:
        return (_padded(self.lines * self.stride // VECTOR) + 1) * VECTOR


class Program:
    """The instructions that transform images of one shape, in one of the kernel's two layouts.

    Several threads can share one image: each `part` of `parts` repeats the first layer, and follows
    its own first orientations from there.
    """

    def __init__(
        self, settings: Settings, shape: Shape, within_image: bool, part: int = 0, parts: int = 1
    ) -> None:
        self.settings, self.within_image, self._part, self._parts = settings, within_image, part, parts
        self.arena_bytes = self._top = 0
        self._recorded: list[tuple[int, ...]] = []
        self._tables: dict[object, Array] = {}  # kept alive here: instructions hold their addresses
        self._addresses: dict[object, int] = {}
        self._path_numbers = {path: number for number, path in enumerate(settings.paths)}
        self._map_shape = height, width = settings.output_shape(shape)
        features = settings.path_count * height * width

        (image,) = self._allocate(1, *shape, transposed=False)
        row = shape[1] * FLOAT
        self._record(
            kernel.LOAD,
            lines=image.lines, rows=shape[0], columns=shape[1],
            stride=row * LANES if within_image else row,
            target_step=row if within_image else row * shape[0],
            target=image.offset, target_stride=image.stride, zero_slot=shape[1] * VECTOR,
        )  # fmt: skip
        self._results = self._reserve(0 if within_image else features * VECTOR)
        Cascade(settings, shape, self).scatter([image])
        if not within_image:
            self._record(
                kernel.STORE_TRANSPOSED,
                source=self._results,
                lines=1,
                columns=features,
                target_step=features * FLOAT,
            )
        self.instructions = np.array(self._recorded, dtype=kernel.INSTRUCTION)

    def smooth(self, maps: list[Signal], filtering: Filtering) -> list[Signal]:
        return [self._filter(signal, filtering, 1)[0] for signal in maps]

    def wavelet_modulus(self, maps: list[Signal], bank: Filtering) -> list[Signal]:
        return self._wavelets(maps, bank, parts=1)[0]

    def wavelet_parts(self, maps: list[Signal], bank: Filtering) -> tuple[list[Signal], list[Signal]]:
        real, imaginary = self._wavelets(maps, bank, parts=2)
        return real, imaginary

    def angular_modulus(
        self, maps: list[Signal], orbits: Sequence[Sequence[int]], wave: Operator
    ) -> list[Signal]:
        results = [maps[0]._replace(offset=self._reserve(maps[0].size)) for _ in orbits]
        offsets = np.array([signal.offset for signal in maps])
        for orbit, result in zip(orbits, results, strict=True):
            self._record(
                kernel.ANGULAR,
                first_index=self._table(object(), _grouped(offsets[orbit][wave.index])),
                first_weights=self._weights(wave), first_pairs=len(wave.weights),
                target=result.offset, columns=result.lines * result.stride // VECTOR,
            )  # fmt: skip
        return results

    def emit(self, maps: list[Signal], average: Filtering, paths: Sequence[Path]) -> None:
        if self._part and not paths[0]:
            return
        height, width = self._map_shape
        for signal, path in zip(maps, paths, strict=True):
            first_feature = self._path_numbers[path] * height * width
            if self.within_image:
                with self.scope():
                    self._store(self.smooth([signal], average)[0], first_feature * FLOAT)
            else:
                steps = (width * VECTOR, VECTOR) if signal.transposed else (VECTOR, width * VECTOR)
                target = self._results + first_feature * VECTOR
                self._record_filter(
                    signal, average, target=target, target_stride=steps[0], target_step=steps[1]
                )

    def batches(
        self, maps: list[Signal], paths: Sequence[Path]
    ) -> Iterator[tuple[list[Signal], Sequence[Path]]]:
        # One at a time, depth first, so that each signal is still in the cache when it is read.
        for signal, path in zip(maps, paths, strict=True):
            if not path or path[0][1] % self._parts == self._part:
                yield [signal], [path]

    @contextmanager
    def scope(self) -> Iterator[None]:
        top = self._top
        yield
        self._top = top

    def _wavelets(self, maps: list[Signal], bank: Filtering, parts: int) -> list[list[Signal]]:
        count, transposed = self.settings.orientations, maps[0].transposed
        corrections = -morlet_corrections(bank) * (self.settings.wavelet == "morlet")
        # The kernel's order: the wave along the first axis, along the second, then the oblique pairs.
        # An odd count has no wave along the rows, so that map goes unused.
        axial = [count / 2, 0]
        if not transposed:
            axial, corrections[:2] = axial[::-1], corrections[1::-1]
        slots = axial + [angle for low in oblique_pairs(count) for angle in (low, count - low)]
        constants = self._table(
            (bank, transposed), np.array([1 if transposed else -1, *corrections], np.float32)
        )
        results: list[list[Signal]] = [[] for _ in range(parts)]
        for signal in maps:
            outputs = self._filter(signal, bank, len(slots), parts, constants)
            for part, result in enumerate(results):
                result += [outputs[part * len(slots) + slots.index(angle)] for angle in range(count)]
        return results

    def _filter(
        self, signal: Signal, filtering: Filtering, maps: int, parts: int = 1, constants: int = 0
    ) -> list[Signal]:
        first, second = _passes(signal, filtering)
        outputs = self._allocate(maps * parts, first.outputs, second.outputs, not signal.transposed)
        head = outputs[0]
        self._record_filter(
            signal, filtering,
            target=head.offset, target_stride=head.stride, target_step=VECTOR, zero_slot=head.length * VECTOR,
            map_stride=head.size, imaginary_offset=(parts - 1) * maps * head.size, constants=constants,
        )  # fmt: skip
        return outputs

    def _record_filter(self, signal: Signal, filtering: Filtering, **fields: int) -> None:
        first, second = _passes(signal, filtering)
        filters = first.weights.shape[1]
        with self.scope():
            self._reserve(GROUP * VECTOR)  # the local means lie just below the scratch line
            scratch = self._reserve((second.inputs + GROUP * LANES) * filters * VECTOR)
            # A block may read up to a group of lines past the end of its signal.
            self.arena_bytes = max(self.arena_bytes, signal.offset + _padded(signal.lines) * signal.stride)
        self._record(
            kernel.FILTER,
            source=signal.offset, lines=signal.lines, stride=signal.stride, filters=filters, scratch=scratch,
            first_index=self._index(first, VECTOR), first_weights=self._weights(first),
            first_pairs=len(first.weights), first_outputs=first.outputs,
            second_index=self._index(second, filters * VECTOR), second_weights=self._weights(second),
            second_pairs=len(second.weights), second_inputs=second.inputs, second_outputs=second.outputs,
            **fields,
        )  # fmt: skip

    def _store(self, signal: Signal, target: int) -> None:
        height, width = self._map_shape
        self._record(
            kernel.STORE if signal.transposed else kernel.STORE_TRANSPOSED,
            source=signal.offset, lines=signal.lines, stride=signal.stride,
            rows=width if signal.transposed else height, columns=signal.length,
            target=target, target_stride=VECTOR if signal.transposed else width * VECTOR,
            target_step=width * FLOAT,
        )  # fmt: skip

    def _record(self, kind: int, **fields: int) -> None:
        self._recorded.append(tuple((_BLANK | fields | {"kind": kind}).values()))

    def _allocate(self, count: int, rows: int, length: int, transposed: bool) -> list[Signal]:
        layout = Signal(0, -(-rows // LANES) if self.within_image else rows, length, transposed)
        start, size = self._reserve(count * layout.size), layout.size
        return [Signal(start + number * size, *layout[1:]) for number in range(count)]

    def _reserve(self, size: int) -> int:
        self._top += size
        self.arena_bytes = max(self.arena_bytes, self._top)
        return self._top - size

    def _index(self, operator: Operator, step: int) -> int:
        return self._addresses.get((operator, step)) or self._table(
            (operator, step), _grouped(operator.index * step)
        )

    def _weights(self, operator: Operator) -> int:
        return self._addresses.get(operator) or self._table(operator, operator.weights.astype(np.float32))

    def _table(self, key: object, values: Array) -> int:
        if key not in self._tables:
            self._tables[key] = np.ascontiguousarray(values)
            self._addresses[key] = self._tables[key].ctypes.data
        return self._addresses[key]


_BLANK = dict.fromkeys(kernel.INSTRUCTION.names or (), 0)


def _padded(count: int) -> int:
    return -(-count // GROUP) * GROUP


def _grouped(index: Array) -> Array:
    """An (outputs, pairs, 2) table in the kernel's order. The last output fills the last group."""
    filled = index[np.minimum(np.arange(_padded(len(index))), len(index) - 1)].astype(np.int64)
    return filled.reshape(-1, GROUP, *index.shape[1:]).swapaxes(1, 2)


def _passes(signal: Signal, filtering: Filtering) -> tuple[Operator, Operator]:
    return (filtering.rows, filtering.columns) if signal.transposed else (filtering.columns, filtering.rows)
