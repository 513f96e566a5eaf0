"""The CPU backend. It records a cascade as a program, which holds no size."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine import instructions
from scatcli.transforms.engine.cascade import Constants
from scatcli.transforms.engine.settings import WaveletPath

MapNumbers: TypeAlias = list[int]  # rows of the table of maps
Key = TypeVar("Key", bound=Hashable)

SAMPLE_EXTENTS = 3  # the list of extents starts with the sample's slices, rows and columns
ONE_SLICE = -1  # and it ends with 1


class OperatorUse(NamedTuple):
    """One of a plan's operators, and what it reads, which decides the scale of its index."""

    filtering: int
    axis: int
    reads: Literal["line", "scratch", "slices"]


class MapShape(NamedTuple):
    """A map's three extents, as places in the list of extents, and the direction of its lines."""

    slices_from: int
    lines_from: int
    length_from: int
    transposed: bool


class Program(NamedTuple):
    instructions: Array
    map_recipes: Array
    operator_uses: list[OperatorUse]
    constants: list[Constants]
    listed_maps: Array  # the lists of maps that instructions combine, end to end
    path_count: int
    lines_in_lanes: bool


class Recorder:
    """Records the operations of `Backend`, on samples with two or three axes. Start from `sample`.

    Several threads can share one sample. Each `part` of `parts` then repeats the first layer, and
    follows only its share of the first layer's wavelets from there.
    """

    def __init__(
        self, paths: Sequence[WaveletPath], axes: int, lines_in_lanes: bool, part: int = 0, parts: int = 1
    ) -> None:
        self._path_numbers = {path: number for number, path in enumerate(paths)}
        self._axes, self._lines_in_lanes, self._part, self._parts = axes, lines_in_lanes, part, parts
        self._instructions: list[tuple[int, ...]] = []
        self._map_numbers: dict[tuple[int, MapShape], int] = {}
        self._shapes: list[MapShape] = []
        self._operator_numbers: dict[OperatorUse, int] = {}
        self._constant_numbers: dict[Constants, int] = {}
        self._list_starts: dict[tuple[int, ...], int] = {}
        self._listed_maps: list[int] = []
        self._top_of_stack = -1
        self._is_in_loop = False
        self.sample = self.allocate(MapShape(0, 1, 2, transposed=False))
        self.record(instructions.LOAD, target=self.sample[0])

    def finish(self) -> Program:
        if not self._lines_in_lanes:
            self.record(instructions.STORE_RESULTS)
        return Program(
            np.array(self._instructions, instructions.INSTRUCTION),
            np.array([(below, *shape) for below, shape in self._map_numbers], instructions.MAP_RECIPE),
            list(self._operator_numbers),
            list(self._constant_numbers),
            np.array(self._listed_maps, np.int64),
            len(self._path_numbers),
            self._lines_in_lanes,
        )

    def smooth(self, maps: MapNumbers, filtering: int) -> MapNumbers:
        results = []
        for source in self._smooth_slices(maps, filtering):
            first, second, shape = self.plane_passes(source, filtering)
            results += self.allocate(shape)
            self.record(
                instructions.SMOOTH,
                source=source,
                target=results[-1],
                first_operator=first,
                second_operator=second,
            )
        return results

    def filter_axis(self, maps: MapNumbers, filtering: int, axis: int, filters: range) -> list[MapNumbers]:
        shape = self.shape(maps[0])
        if axis == self.line_axis(maps):
            kind, operator = instructions.FILTER_LINES, self._operator(filtering, axis, "line")
            shape = MapShape(
                shape.slices_from, SAMPLE_EXTENTS + operator, shape.lines_from, not shape.transposed
            )
        elif axis == self._axes - 3:
            kind, operator = instructions.FILTER_SLICES, self._operator(filtering, axis, "slices")
            shape = shape._replace(slices_from=ONE_SLICE if self._is_in_loop else SAMPLE_EXTENTS + operator)
        else:
            raise ValueError(f"axis {axis} runs across the lines, so filter along them first")
        # The kernel's blocks start at a symmetric filter, which has an even number.
        computed = range(filters.start - filters.start % 2, filters.stop)
        results = []
        for source in maps:
            results.append(self.allocate(shape, len(computed)))
            self.record(
                kind,
                source=source,
                target=results[-1][0],
                first_operator=operator,
                first_filter=computed.start,
                filter_count=len(computed),
            )
        return [[targets[computed.index(number)] for targets in results] for number in filters]

    def line_axis(self, maps: MapNumbers) -> int:
        return self._axes - (2 if self.shape(maps[0]).transposed else 1)

    def norm_of_sums(self, terms: Sequence[Sequence[MapNumbers]], weights: Constants) -> MapNumbers:
        return [
            self.combine(instructions.NORM_OF_SUMS, sources, weights, len(terms), len(terms[0]))
            for sources in zip(*(maps for one_sum in terms for maps in one_sum), strict=True)
        ]

    def join(self, collections: Sequence[MapNumbers]) -> MapNumbers:
        return [number for maps in collections for number in maps]

    def emit(self, maps: MapNumbers, average: int, paths: Sequence[WaveletPath]) -> None:
        if self._part and not paths[0]:
            return  # the first part alone writes the path of order 0
        for number, path in zip(maps, paths, strict=True):
            with self.scope():
                if self._lines_in_lanes:
                    (source,) = self.smooth([number], average)
                    self.record(instructions.STORE_PATH, source=source, path=self._path_numbers[path])
                    continue
                (source,) = self._smooth_slices([number], average)
                first, second, _ = self.plane_passes(source, average)
                self.record(
                    instructions.SMOOTH_INTO_RESULTS,
                    source=source,
                    first_operator=first,
                    second_operator=second,
                    path=self._path_numbers[path],
                )

    def batches(
        self, maps: MapNumbers, paths: Sequence[WaveletPath]
    ) -> Iterator[tuple[MapNumbers, Sequence[WaveletPath]]]:
        # One at a time, depth first, so that each map is still in the processor's cache when it is read.
        for number, path in zip(maps, paths, strict=True):
            if not path or path[0][1] % self._parts == self._part:
                yield [number], [path]

    @contextmanager
    def scope(self) -> Iterator[None]:
        top = self._top_of_stack
        yield
        self._top_of_stack = top

    # The methods below serve subclasses too, which record operations of their own.

    @contextmanager
    def slice_by_slice(self, target: int) -> Iterator[None]:
        """A scope that runs once for each slice of `target`, as `instructions` describes."""
        start, self._is_in_loop = len(self._instructions), True
        with self.scope():
            yield
        self._is_in_loop = False
        self.record(instructions.NEXT_SLICE, target=target, loop_start=start)

    def record(self, kind: int, **fields: int) -> None:
        self._instructions.append(tuple({**_BLANK_INSTRUCTION, "kind": kind, **fields}.values()))

    def shape(self, number: int) -> MapShape:
        return self._shapes[number]

    def allocate(self, shape: MapShape, count: int = 1) -> MapNumbers:
        """Put maps on the stack. The same shape on the same map has the same place, and the same number."""
        maps = []
        for _ in range(count):
            self._top_of_stack = _number(self._map_numbers, (self._top_of_stack, shape))
            if self._top_of_stack == len(self._shapes):
                self._shapes.append(shape)
            maps.append(self._top_of_stack)
        return maps

    def plane_passes(self, source: int, filtering: int) -> tuple[int, int, MapShape]:
        """A filtering's operators along and across the lines of a map, and the shape of their result."""
        shape, rows, columns = self.shape(source), self._axes - 2, self._axes - 1
        along, across = (rows, columns) if shape.transposed else (columns, rows)
        first, second = self._operator(filtering, along, "line"), self._operator(filtering, across, "scratch")
        result = MapShape(
            shape.slices_from, SAMPLE_EXTENTS + first, SAMPLE_EXTENTS + second, not shape.transposed
        )
        return first, second, result

    def constants(self, constants: Constants) -> int:
        """The row of these constants. Equal functions share a row."""
        return _number(self._constant_numbers, constants)

    def combine(
        self,
        kind: int,
        sources: tuple[int, ...],
        weights: Constants,
        sums: int,
        terms: int,
        target: int | None = None,
    ) -> int:
        """Record an instruction that makes a new map, or `target`, from the same places of listed maps."""
        if sources not in self._list_starts:
            if len({self.shape(source).transposed for source in sources}) > 1:
                raise ValueError("maps can be combined only if their lines run the same way")
            self._list_starts[sources] = len(self._listed_maps)
            self._listed_maps += sources
        if target is None:
            (target,) = self.allocate(self.shape(sources[0]))
        self.record(
            kind,
            source=sources[0],
            target=target,
            constants=self.constants(weights),
            map_list=self._list_starts[sources],
            sum_count=sums,
            term_count=terms,
        )
        return target

    def _smooth_slices(self, maps: MapNumbers, filtering: int) -> MapNumbers:
        return self.filter_axis(maps, filtering, 0, range(1))[0] if self._axes == 3 else maps

    def _operator(self, filtering: int, axis: int, reads: Literal["line", "scratch", "slices"]) -> int:
        return _number(self._operator_numbers, OperatorUse(filtering, axis, reads))


_BLANK_INSTRUCTION = dict.fromkeys(instructions.INSTRUCTION.names or (), 0)


def _number(numbers: dict[Key, int], key: Key) -> int:
    """The key's number. A new key gets the next one."""
    return numbers.setdefault(key, len(numbers))
