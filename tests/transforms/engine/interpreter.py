"""A NumPy interpreter of the kernel's programs, which checks every access that the kernel would make.

It follows the kernel into the padding. A read must stay in the arena, and a write in the map or the
region that it is meant for. Memory starts as NaN, and a target is wiped before it is written, so a value
that was never written, or that was overwritten too soon, spoils the result.
"""

import numpy as np

from scatcli.transforms.engine import instructions as kinds
from scatcli.transforms.engine.blocks import BAND, GROUP, LINES, POSITIONS
from scatcli.transforms.engine.simd import LANES, VECTOR


class OutOfBoundsError(Exception):
    pass


def interpret(program, samples):
    """The (n, coefficients) output of a linked program."""
    output = np.full((len(samples), program.result_count), np.nan)
    step = 1 if program.lines_in_lanes else LANES
    for start in range(0, len(samples), step):
        Interpreter(program, samples[start : start + step], output[start : start + step]).run()
    return output


def rounded_up(count, unit):
    return -(-count // unit) * unit


def check(places, region, what):
    if np.size(places) and not (region.start <= np.min(places) and np.max(places) < region.stop):
        raise OutOfBoundsError(f"{what} reaches {np.min(places)} to {np.max(places)}, outside {region}")


def folded_sums(before, after, weights):
    """(..., pairs, LANES) values and (pairs, filters) weights to (filters, ..., LANES) sums."""
    return np.stack(
        [
            np.einsum("...pl,p->...l", before - after if number % 2 else before + after, column)
            for number, column in enumerate(weights.T)
        ]
    )


class Interpreter:
    """Places in the arena are counted in vectors."""

    def __init__(self, program, samples, output):
        self.program, self.samples, self.output = program, samples, output
        self.tables = {table.address: table.values for table in program.tables}
        self.arena = np.full((program.arena_bytes // VECTOR, LANES), np.nan)
        self.lines_per_vector = LANES if program.lines_in_lanes else 1
        results = program.results_offset // VECTOR
        self.scratch = range(kinds.SCRATCH // VECTOR, results)
        self.results = range(results, program.maps["offset"].min() // VECTOR)

    def run(self):
        actions = {
            kinds.LOAD: self.load,
            kinds.SMOOTH: self.smooth,
            kinds.SMOOTH_INTO_RESULTS: self.smooth_into_results,
            kinds.PLANE_WAVELETS: self.plane_wavelets,
            kinds.FILTER_LINES: self.filter_lines,
            kinds.FILTER_SLICES: self.filter_slices,
            kinds.ANGULAR_MODULUS: self.angular_modulus,
            kinds.NORM_OF_SUMS: self.norm_of_sums,
            kinds.STORE_PATH: self.store_path,
            kinds.STORE_RESULTS: self.store_results,
            kinds.FIRST_PASS: self.both_passes,
            kinds.NEXT_SLICE: self.next_slice,
            kinds.POWER_MEANS: self.power_means,
        }
        maps = self.program.maps.view(np.recarray)
        program = self.program.instructions.view(np.recarray)
        self.position, self.present_slice = 0, 0
        while self.position < len(program):
            instruction = program[self.position]
            self.position += 1
            actions[instruction.kind](instruction, maps[instruction.source], maps[instruction.target])

    def read(self, places):
        check(places, range(len(self.arena)), "a read")
        return self.arena[places]

    def write(self, places, values, region):
        check(places, range(len(self.arena)), "a write")
        check(places, region, "a write")
        self.arena[places] = values

    def wiped(self, target, number=0):
        """The region of the target, or of the `number`th map above it, with nothing left in it."""
        start = target.offset + number * target.total_bytes
        if not np.any(self.program.maps["offset"] == start):
            raise OutOfBoundsError(f"no map starts at {start}")
        region = range(start // VECTOR, (start + target.total_bytes) // VECTOR)
        self.write(np.array(region), np.nan, region)
        return region

    def line_starts(self, layout, lines):
        """The (slices, lines) places of the lines of a map, from its start."""
        slices = np.arange(layout.slices)[:, None] * layout.slice_bytes
        return (slices + np.arange(lines) * layout.line_bytes) // VECTOR

    def write_map(self, target, values, number=0):
        """Write (slices, vector lines, positions, LANES) values, and then each line's zero."""
        region = self.wiped(target, number)
        starts = region.start + self.line_starts(target, target.vector_lines)
        if max(values.shape[2], target.length + 1) * VECTOR > target.line_bytes:
            raise OutOfBoundsError("a line runs into the next")
        self.write(starts[..., None] + np.arange(values.shape[2]), values, region)
        self.write(starts + target.length, 0, region)

    def operator(self, number, block=1):
        """An operator's (outputs, pairs, 2) index, for whole blocks of outputs, and its weights."""
        row = self.program.operators.view(np.recarray)[number]
        index = self.tables[row.index_address].reshape(-1, row.pairs, GROUP, 2).swapaxes(1, 2)
        index, outputs = index.reshape(-1, row.pairs, 2), np.arange(rounded_up(row.outputs, block))
        check(outputs, range(len(index)), "an index")
        return index[outputs], self.tables[row.weights_address].reshape(row.pairs, row.filters)

    def constants(self, instruction):
        return self.tables[self.program.constant_addresses[instruction.constants]]

    def in_lanes(self, values):
        """(..., lines, positions) floats to (..., vector lines, positions, LANES), with lines in lanes."""
        *leading, lines, positions = values.shape
        padded = np.full((*leading, rounded_up(lines, LANES), positions), np.nan)
        padded[..., :lines, :] = values
        return padded.reshape(*leading, -1, LANES, positions).swapaxes(-1, -2)

    def out_of_lanes(self, values):
        return values.swapaxes(-1, -2).reshape(*values.shape[:-3], -1, values.shape[-2])

    def load(self, instruction, source, target):
        values = self.samples.reshape(len(self.samples), target.slices, target.lines, target.length)
        if self.program.lines_in_lanes:
            self.write_map(target, self.in_lanes(values[0]))
        else:
            vectors = np.full((*values.shape[1:], LANES), np.nan)
            vectors[..., : len(values)] = np.moveaxis(values, 0, -1)
            self.write_map(target, vectors)

    def first_pass(self, instruction, source, first_filter, count, block=LINES):
        """Every scratch line, as (slices, output lines, vectors, LANES), up to and including its zeros."""
        index, weights = self.operator(instruction.first_operator)
        check([first_filter, first_filter + count - 1], range(weights.shape[1]), "a filter's number")
        check(index, range((source.length + 1) * VECTOR), "an index entry")
        lines = rounded_up(source.vector_lines, block)
        places = source.offset // VECTOR + self.line_starts(source, lines)[..., None, None, None]
        values = self.read(places + index // VECTOR)  # (slices, lines, outputs, pairs, 2, LANES)
        sums = folded_sums(values[..., 0, :], values[..., 1, :], weights[:, first_filter:][:, :count])
        return self.scratch_lines(sums, source)

    def bands(self, number, length):
        """A single filter's number of outputs, its (bands, width) inputs and (bands, width, BAND) weights."""
        row = self.program.operators.view(np.recarray)[number]
        starts, bands = self.tables[row.starts_address], self.tables[row.bands_address]
        check(
            rounded_up(row.outputs, BAND * GROUP) // BAND - 1, range(min(len(starts), len(bands))), "a band"
        )
        inputs = starts[:, None] // VECTOR + np.arange(row.band_width)
        check(inputs, range(length), "a band's input")
        return row.outputs, inputs, bands

    def dense_first_pass(self, instruction, source):
        """The first pass of a single filter, from its bands."""
        outputs, inputs, bands = self.bands(instruction.first_operator, source.length)
        lines = rounded_up(source.vector_lines, GROUP)
        values = self.read(
            source.offset // VECTOR + self.line_starts(source, lines)[..., None, None] + inputs
        )
        sums = np.einsum("...bwl,bwo->...bol", values, bands).reshape(*values.shape[:2], -1, LANES)
        if not self.program.lines_in_lanes:
            check(self.scratch.start + GROUP * (source.lines + GROUP) - 1, self.scratch, "the first pass")
        return self.scratch_lines(sums[None, :, :, :outputs], source)

    def scratch_lines(self, sums, source):
        """Arrange the first pass's (filters, slices, lines, outputs, LANES) sums."""
        count, lines = len(sums), sums.shape[2]
        if self.program.lines_in_lanes:
            sums = self.in_lanes(self.out_of_lanes(sums).swapaxes(-1, -2))
        else:
            sums = sums.swapaxes(2, 3)
        written = max(lines * self.lines_per_vector, source.lines + 1) * count
        check(self.scratch.start + written - 1, self.scratch, "the first pass")
        # Each position holds one vector for each filter.
        scratch = np.moveaxis(sums[:, :, :, : source.lines], 0, 3)
        scratch = np.concatenate([scratch, np.zeros_like(scratch[:, :, :1])], axis=2)
        return scratch.reshape(*scratch.shape[:2], -1, LANES)

    def second_pass(self, instruction, scratch, first_filter, block):
        """All the second operator's filters, applied to the results of one filter of the first pass."""
        index, weights = self.operator(instruction.second_operator, block)
        places = index // VECTOR + first_filter
        check(places, range(scratch.shape[2]), "the second pass")
        values = scratch[:, :, places]
        return folded_sums(values[..., 0, :], values[..., 1, :], weights)

    def smoothed(self, instruction, source):
        scratch = self.dense_first_pass(instruction, source)
        outputs, inputs, bands = self.bands(instruction.second_operator, source.lines)
        sums = np.einsum("...bwl,bwo->...bol", scratch[:, :, inputs], bands)
        # The kernel stores all that lies past the last output in the last output's place.
        sums = sums.reshape(*scratch.shape[:2], -1, LANES)
        return sums[:, :, [*range(outputs - 1), -1]]

    def smooth(self, instruction, source, target):
        self.write_map(target, self.smoothed(instruction, source))

    def smooth_into_results(self, instruction, source, target):
        values = self.smoothed(instruction, source)
        values = (values if source.transposed else values.swapaxes(1, 2)).reshape(-1, LANES)
        places = self.results.start + instruction.path * len(values) + np.arange(len(values))
        self.write(places, values, self.results)

    def plane_wavelets(self, instruction, source, target):
        count = instruction.filter_count
        scratch = self.first_pass(instruction, source, instruction.first_filter, count)
        # The first index is the filter of the first pass, and the second that of the second.
        products = [self.second_pass(instruction, scratch, number, POSITIONS) for number in range(count)]
        sign, *corrections = self.constants(instruction)
        mean = products[-1][-1]
        responses = [
            (products[0][-1] + corrections[0] * mean, products[1][-1]),
            (products[-1][0] + corrections[1] * mean, products[-1][1]),
        ]
        for cos in range(2, count - 1, 2):
            (cos_cos, cos_sin), (sin_cos, sin_sin) = (
                products[first][cos : cos + 2] for first in (cos, cos + 1)
            )
            shared = cos_cos + corrections[cos // 2 + 1] * mean
            responses += (shared - sin_sin, sin_cos + cos_sin), (shared + sin_sin, sign * (sin_cos - cos_sin))
        for number, (real, imaginary) in enumerate(responses):
            if instruction.imaginary_target == instruction.target:
                self.write_map(target, np.hypot(real, imaginary), number)
            else:
                self.write_map(target, real, number)
                self.write_map(
                    self.program.maps.view(np.recarray)[instruction.imaginary_target], imaginary, number
                )

    def filter_lines(self, instruction, source, target):
        count = instruction.filter_count
        scratch = self.first_pass(instruction, source, instruction.first_filter, count)
        for number in range(count):
            self.write_map(target, scratch[:, :, number::count], number)

    def both_passes(self, instruction, source, target):
        count, maps = instruction.filter_count, self.program.maps.view(np.recarray)
        scratch = self.first_pass(instruction, source, instruction.first_filter, count, GROUP)
        assert source.slices == 1
        for second in self.program.instructions.view(np.recarray)[self.position :][: instruction.sum_count]:
            assert second.kind == kinds.SECOND_PASS and second.first_filter % 2 + second.filter_count <= 2
            check(second.scratch_filter, range(count), "a result of the first pass")
            sums = self.second_pass(instruction, scratch[:, :, second.scratch_filter :: count], 0, GROUP)
            for number in range(second.filter_count):
                self.write_map(maps[second.target], sums[second.first_filter + number], number)
            self.position += 1

    def slice_places(self, layout, block):
        """The places of whole blocks of vectors that cover one slice."""
        places = np.arange(rounded_up(layout.vector_lines * layout.line_bytes // VECTOR, block))
        check(places, range(layout.slice_bytes // VECTOR), "a block")
        return places

    def all_slice_places(self, layout, block):
        return self.line_starts(layout, 1) + self.slice_places(layout, block)

    def filter_slices(self, instruction, source, target):
        index, weights = self.operator(instruction.first_operator)
        index = index[self.present_slice + np.arange(target.slices)]
        first, count = instruction.first_filter, instruction.filter_count
        check([first, first + count - 1], range(weights.shape[1]), "a filter's number")
        check(index, range(source.slices + 1), "a slice's number")
        start, step = source.offset // VECTOR, source.slice_bytes // VECTOR
        own_region = range(start, start + source.total_bytes // VECTOR)
        if self.present_slice == 0:
            self.write(start + source.slices * step + self.slice_places(source, 1), 0, own_region)
        values = self.read(
            start + index[:, None] * step + self.slice_places(source, POSITIONS)[:, None, None]
        )
        for number, sums in enumerate(
            folded_sums(values[..., 0, :], values[..., 1, :], weights[:, first:][:, :count])
        ):
            region = self.wiped(target, number)
            self.write(region.start + self.all_slice_places(target, POSITIONS), sums, region)

    def next_slice(self, instruction, source, target):
        self.present_slice = (self.present_slice + 1) % target.slices
        if self.present_slice:
            self.position = instruction.loop_start

    def power_means(self, instruction, source, target):
        (index,), weights = self.operator(instruction.first_operator)
        check(index, range(source.slices), "a slice's number")
        places = self.slice_places(source, POSITIONS)
        values = self.read((source.offset + index * source.slice_bytes) // VECTOR + places[:, None, None])
        for number, power in enumerate((0.5, 1, 2)):
            region = self.wiped(target, number)
            (sums,) = folded_sums(values[..., 0, :] ** power, values[..., 1, :] ** power, weights)
            self.write(region.start + places, sums, region)

    def combine(self, instruction, source, target, count, function):
        entries = instruction.map_list + np.arange(count)
        check(entries, range(len(self.program.listed_offsets)), "a list of maps")
        if self.present_slice == 0:
            self.wiped(target)
        start = (target.offset + self.present_slice * target.slice_bytes) // VECTOR
        region = range(start, (target.offset + target.total_bytes) // VECTOR)
        places = self.all_slice_places(source, GROUP)
        values = self.read(places[..., None] + self.program.listed_offsets[entries] // VECTOR)
        self.write(start + places, function(values), region)

    def angular_modulus(self, instruction, source, target):
        weights = self.constants(instruction).reshape(instruction.term_count, 2)

        def modulus(values):
            return np.hypot(*folded_sums(values[..., ::2, :], values[..., 1::2, :], weights))

        self.combine(instruction, source, target, 2 * instruction.term_count, modulus)

    def norm_of_sums(self, instruction, source, target):
        weights = self.constants(instruction).reshape(instruction.sum_count, instruction.term_count)

        def norm(values):
            terms = values.reshape(*values.shape[:-2], *weights.shape, LANES)
            return np.linalg.norm(np.einsum("...stl,st->...sl", terms, weights), axis=-2)

        self.combine(instruction, source, target, weights.size, norm)

    def store_path(self, instruction, source, target):
        starts = source.offset // VECTOR + self.line_starts(source, source.vector_lines)
        values = self.out_of_lanes(self.read(starts[..., None] + np.arange(source.length)))[:, : source.lines]
        places = instruction.path * values.size + np.arange(values.size)
        check(places, range(self.output.shape[1]), "the output")
        self.output[0, places] = (values.swapaxes(1, 2) if source.transposed else values).ravel()

    def store_results(self, instruction, source, target):
        places = self.results.start + np.arange(self.program.result_count)
        check(places, self.results, "the results")
        self.output[:] = self.read(places).T[: len(self.output)]
