"""The innermost loops of the CPU kernel. Each fills the registers with independent sums.

All arguments are byte addresses, byte strides or counts. `weights` points at an operator's taps, laid
out as (pairs, filters). `index` points at the byte offsets of the inputs that they multiply, laid out as
(groups, pairs, GROUP outputs, 2). A block never checks for the end: tables and maps are padded to whole
groups, and what lands in the padding is ignored.
"""

from collections.abc import Sequence
from itertools import product

from scatcli.transforms.engine.simd import FLOAT, LANES, QUAD, VECTOR, WIDE, Int, Vector, inlined, load_quads

# The sizes of the blocks are the largest whose sums fit the registers, of which there are 32 or 16.
GROUP = 4  # lines or positions in a block with a single filter
BAND = 2  # outputs in a block of `smooth_lines`
LINES = 2  # lines in a block of `filter_lines`
MOST_FILTERS = 9  # filters in a block of `filter_lines`
POSITIONS = 4 if WIDE else 2  # positions in a block of wavelets or of `filter_slices`
MOST_SLICE_FILTERS = 4  # filters in a block of `filter_slices`
_MOST_SUMS = 20 if WIDE else 10

OFFSET = 8  # the bytes of one entry of an index table
PAIR = 2 * OFFSET


def folded_sums(
    inputs: Sequence[tuple[Sequence[Int], Int]],
    taps: Sequence[tuple[Int, bool]],
    tap_stride: Int | int,
    pairs: Int,
    products: Sequence[tuple[int, int]],
    index_stride: int = GROUP * PAIR,
    index_scale: Int | int = 1,
) -> list[list[Vector]]:
    """The main loop of filtering: sum weight * (before +- after) over the pairs of an operator.

    Each of the `inputs` is some lines, and the index entries of one output. Each of the `taps` is the
    address of a filter's first weight, and whether that filter is antisymmetric. `products` says which
    line to filter with which filter, by their numbers. The result has those sums for each input.
    """

    def add_pair(pair: Int, totals: list[Vector]) -> list[Vector]:
        weights = [(address + pair * tap_stride).broadcast() for address, _ in taps]
        earlier, updated = iter(totals), []
        for lines, index in inputs:
            entry = index + pair * index_stride
            before, after = entry.load_int() * index_scale, (entry + OFFSET).load_int() * index_scale
            ends = [((line + before).load(), (line + after).load()) for line in lines]
            folded = [(left + right, left - right) for left, right in ends]
            # Each input is added as soon as it is loaded, or the loads would overflow the registers.
            for line, tap in products:
                is_antisymmetric = taps[tap][1]
                updated.append(next(earlier).plus_product(weights[tap], folded[line][is_antisymmetric]))
        return updated

    totals = pairs.repeat(len(inputs) * len(products), add_pair)
    return [totals[start : start + len(products)] for start in range(0, len(totals), len(products))]


def _consecutive_taps(weights: Int, count: int) -> list[tuple[Int, bool]]:
    return [(weights + number * FLOAT, number % 2 == 1) for number in range(count)]


def _band_sums(lines: Sequence[Int], start: Int, band: Int, width: Int, bands: int = 1) -> list[list[Vector]]:
    """For each line, the outputs of consecutive bands of one filter. Each band has BAND outputs.

    A lone filter waits on its loads. So it takes dense weights, and loads each input once for a whole band.
    `start` points at the byte offset of the first band's first input.
    """
    offsets = [(start + number * OFFSET).load_int() for number in range(bands)]
    tables = [band + width * (number * BAND * FLOAT) for number in range(bands)]

    def add_input(place: Int, totals: list[Vector]) -> list[Vector]:
        weights = [
            [(table + (place * BAND + output) * FLOAT).broadcast() for output in range(BAND)]
            for table in tables
        ]
        terms = []
        for line, number in product(lines, range(bands)):
            value = (line + offsets[number] + place * VECTOR).load()
            terms += [(value, weight) for weight in weights[number]]
        return [total.plus_product(*term) for total, term in zip(totals, terms, strict=True)]

    outputs = bands * BAND
    totals = width.repeat(len(lines) * outputs, add_input)
    return [totals[first : first + outputs] for first in range(0, len(totals), outputs)]


@inlined
def smooth_lines(
    source: Int,
    stride: Int,
    last_line: Int,
    start: Int,
    band: Int,
    width: Int,
    target: Int,
    step: Int,
    gap: Int,
) -> None:
    """One band on a group of lines. Its outputs go `gap` bytes apart. `last_line` replaces later ones."""
    numbers = [last_line.at_most(line) for line in range(GROUP)]
    sums = _band_sums([source + stride * line for line in numbers], start, band, width)
    for line, totals in zip(numbers, sums, strict=True):
        for output, total in enumerate(totals):
            (target + step * line + gap * output).store(total)


@inlined
def smooth_bands(source: Int, start: Int, band: Int, width: Int, target: Int, last: Int) -> None:
    """A group of bands on one line. The target ends at byte `last`."""
    (totals,) = _band_sums([source], start, band, width, GROUP)
    for output, total in enumerate(totals):
        (target + output * VECTOR).at_most(last).store(total)


@inlined
def filter_lines(
    source: Int,
    stride: Int,
    index: Int,
    weights: Int,
    pairs: Int,
    filters: Int,
    count: Int,
    target: Int,
    step: Int,
) -> None:
    """One output position of `count` out of a bank's `filters`, on a block of lines."""
    inputs = [([source + stride * line], index) for line in range(LINES)]
    for size in range(1, MOST_FILTERS + 1):  # each size has its own unrolled loop
        with count.when_equal(size):
            taps = _consecutive_taps(weights, size)
            # Where the sums do not fit the registers, the symmetric and antisymmetric filters take turns.
            turns = 1 if size * LINES <= _MOST_SUMS else 2
            for numbers in (range(turn, size, turns) for turn in range(turns)):
                sums = folded_sums(inputs, taps, filters * FLOAT, pairs, [(0, number) for number in numbers])
                for line, totals in enumerate(sums):
                    for number, total in zip(numbers, totals, strict=True):
                        (target + step * line + number * VECTOR).store(total)


@inlined
def filter_slices(
    source: Int,
    slice_bytes: Int,
    index: Int,
    weights: Int,
    pairs: Int,
    filters: Int,
    count: Int,
    target: Int,
    map_stride: Int,
) -> None:
    """A block of positions of one output slice, for `count` of the `filters`. `index` numbers the slices."""
    inputs = [([source + position * VECTOR], index) for position in range(POSITIONS)]
    for size in range(1, MOST_SLICE_FILTERS + 1):
        with count.when_equal(size):
            taps, products = _consecutive_taps(weights, size), [(0, number) for number in range(size)]
            sums = folded_sums(inputs, taps, filters * FLOAT, pairs, products, index_scale=slice_bytes)
            for position, totals in enumerate(sums):
                for number, total in enumerate(totals):
                    (target + map_stride * number + position * VECTOR).store(total)


def _store_responses(responses: list[tuple[Int, Vector, Vector]], imaginary_offset: Int) -> None:
    """The modulus or, where `imaginary_offset` is not 0, both parts. `take_roots` must follow a modulus."""
    with imaginary_offset.when_equal(0):
        for address, real, imaginary in responses:
            square = (real * real).plus_product(imaginary, imaginary)
            address.store(square.quick_sqrt() if WIDE else square)
    with imaginary_offset.unless_equal(0):
        for address, real, imaginary in responses:
            address.store(real)
            (address + imaginary_offset).store(imaginary)


@inlined
def axial_wavelets(
    source: Int,
    index: Int,
    weights: Int,
    pairs: Int,
    filters: Int,
    corrections: Int,
    means: Int,
    target: Int,
    map_stride: Int,
    imaginary_offset: Int,
) -> None:
    """The waves along the first and along the second axis, and the local mean that corrects all Morlets."""
    gaussian = filters + -1
    # Both the first pass's lines and the taps are numbered 0 for cosine, 1 for sine and 2 for Gaussian.
    lines = [source, source + VECTOR, source + gaussian * VECTOR]
    taps = [(weights, False), (weights + FLOAT, True), (weights + gaussian * FLOAT, False)]
    inputs = [(lines, index + position * PAIR) for position in range(POSITIONS)]
    sums = folded_sums(inputs, taps, filters * FLOAT, pairs, [(0, 2), (1, 2), (2, 0), (2, 1), (2, 2)])
    factors, responses = [(corrections + axis * FLOAT).broadcast() for axis in range(2)], []
    for position, (*parts, mean) in enumerate(sums):
        (means + position * VECTOR).store(mean)
        for axis, factor in enumerate(factors):
            real = parts[2 * axis].plus_product(factor, mean)
            responses.append((target + map_stride * axis + position * VECTOR, real, parts[2 * axis + 1]))
    _store_responses(responses, imaginary_offset)


@inlined
def oblique_wavelets(
    source: Int,
    index: Int,
    weights: Int,
    pairs: Int,
    filters: Int,
    correction: Int,
    means: Int,
    target: Int,
    map_stride: Int,
    imaginary_offset: Int,
    sign: Int,
) -> None:
    """The waves at angles a and pi - a, which are sums and differences of the same four products."""
    inputs = [([source, source + VECTOR], index + position * PAIR) for position in range(POSITIONS)]
    taps = _consecutive_taps(weights, 2)
    sums = folded_sums(inputs, taps, filters * FLOAT, pairs, [(0, 0), (0, 1), (1, 0), (1, 1)])
    responses = []
    for position, (cos_cos, cos_sin, sin_cos, sin_sin) in enumerate(sums):
        shared = cos_cos.plus_product(correction.broadcast(), (means + position * VECTOR).load())
        address = target + position * VECTOR
        responses.append((address, shared - sin_sin, sin_cos + cos_sin))
        responses.append((address + map_stride, shared + sin_sin, sin_cos - cos_sin))
    _store_responses(responses, imaginary_offset)
    with imaginary_offset.unless_equal(0):  # a modulus does not depend on the sign
        for address, _, imaginary in responses[1::2]:
            (address + imaginary_offset).store(imaginary * sign.broadcast())


@inlined
def take_roots(target: Int, map_stride: Int) -> None:
    """Turn the squares that a block of wavelets has stored into moduli."""
    if WIDE:
        return  # its quick roots are already taken
    for start, position in product((target, target + map_stride), range(POSITIONS)):
        place = start + position * VECTOR
        place.store(place.load().sqrt())


@inlined
def angular_modulus(source: Int, map_offsets: Int, weights: Int, pairs: Int, target: Int) -> None:
    """A group of vectors of |cosine + i sine|, where the wave runs across the listed pairs of maps."""
    inputs = [([source + position * VECTOR], map_offsets) for position in range(GROUP)]
    taps = _consecutive_taps(weights, 2)
    sums = folded_sums(inputs, taps, 2 * FLOAT, pairs, [(0, 0), (0, 1)], index_stride=PAIR)
    for position, (real, imaginary) in enumerate(sums):
        (target + position * VECTOR).store(real.hypot(imaginary))


@inlined
def norm_of_sums(source: Int, map_offsets: Int, weights: Int, sums: Int, terms: Int, target: Int) -> None:
    """A group of vectors of the Euclidean norm of `sums` weighted sums, each of `terms` listed maps."""

    def add_square(number: Int, squares: list[Vector]) -> list[Vector]:
        def add_term(term: Int, totals: list[Vector]) -> list[Vector]:
            entry = number * terms + term
            weight = (weights + entry * FLOAT).broadcast()
            start = source + (map_offsets + entry * OFFSET).load_int()
            return [
                total.plus_product(weight, (start + position * VECTOR).load())
                for position, total in enumerate(totals)
            ]

        totals = terms.repeat(GROUP, add_term)
        return [square.plus_product(total, total) for square, total in zip(squares, totals, strict=True)]

    for position, square in enumerate(sums.repeat(GROUP, add_square)):
        (target + position * VECTOR).store(square.sqrt())


@inlined
def transpose_tile(source: Int, stride: Int, target: Int, target_stride: Int) -> None:
    """Transpose LANES vectors, in place if need be.

    Shuffles are cheap only within a quad of 4 lanes. So the loads put the quads in their places, and
    two rounds of interleaving then transpose every square of 4 by 4.
    """
    quads = range(0, LANES, QUAD)
    masks = [
        [quad + start + lane // 2 + lane % 2 * LANES for quad in quads for lane in range(QUAD)]
        for start in (0, QUAD // 2)
    ]
    rows = []
    for column in quads:
        starts = [source + stride * row + column * FLOAT for row in range(LANES)]
        square = [load_quads(starts[row::QUAD]) for row in range(QUAD)]
        for _ in range(2):
            square = [square[row].shuffled(square[row + 2], mask) for row in range(2) for mask in masks]
        rows += square
    for number, row in enumerate(rows):
        (target + target_stride * number).store(row)


@inlined
def copy_float(source: Int, target: Int) -> None:
    target.store_float_from(source)


@inlined
def copy_vector(source: Int, target: Int) -> None:
    target.store(source.load())


@inlined
def clear_vector(target: Int) -> None:
    target.store_zeros()
