"""The innermost loops of the CPU kernel. Each fills the registers with independent sums.

All arguments are byte addresses, byte strides or counts. `weights` points at an operator's taps and
`index` at its byte offsets, laid out as (groups, pairs, GROUP outputs, 2). A block never checks for
the end: tables and signals are padded to whole groups, and what lands in the padding is ignored.
"""

from collections.abc import Sequence

from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR, WIDE, Int, Vector, inlined

GROUP = 4  # lines or positions in a block with a single filter
LINES = 2 if WIDE else 1  # lines in a block of the first wavelet pass
POSITIONS = 4 if WIDE else 2  # positions in a block of the second
MOST_FILTERS = 9  # that one block of the first pass applies
PAIR = 16  # bytes of one pair of offsets


def _folded_sums(
    inputs: Sequence[tuple[Sequence[Int], Int]],
    taps: Sequence[tuple[Int, bool]],
    tap_stride: Int | int,
    pairs: Int,
    products: Sequence[tuple[int, int]],
) -> list[list[Vector]]:
    """For each (signals, index) input, the (signal, filter) products. A tap is (address, is a sine)."""

    def add_pair(pair: Int, totals: list[Vector]) -> list[Vector]:
        weights = [(address + pair * tap_stride).broadcast() for address, _ in taps]
        earlier, updated = iter(totals), []
        for signals, index in inputs:
            before, after = ((index + pair * (GROUP * PAIR) + side).load_int() for side in (0, PAIR // 2))
            ends = [((signal + before).load(), (signal + after).load()) for signal in signals]
            folded = [(left + right, left - right) for left, right in ends]
            # Added at once: were all the loads written first, they would overflow the registers.
            for signal, tap in products:
                updated.append(next(earlier).plus_product(weights[tap], folded[signal][taps[tap][1]]))
        return updated

    totals = pairs.repeat(len(inputs) * len(products), add_pair)
    return [totals[start : start + len(products)] for start in range(0, len(totals), len(products))]


def _smoothed(inputs: Sequence[tuple[Sequence[Int], Int]], weights: Int, pairs: Int) -> list[Vector]:
    return [total for (total,) in _folded_sums(inputs, [(weights, False)], FLOAT, pairs, [(0, 0)])]


@inlined
def smooth_lines(
    source: Int, stride: Int, index: Int, weights: Int, pairs: Int, target: Int, step: Int
) -> None:
    """One output position of one filter, on a group of lines."""
    inputs = [([source + stride * line], index) for line in range(GROUP)]
    for line, total in enumerate(_smoothed(inputs, weights, pairs)):
        (target + step * line).store(total)


@inlined
def smooth_positions(
    source: Int, index: Int, weights: Int, pairs: Int, target: Int, step: Int, last: Int
) -> None:
    """A group of output positions of one filter. The target may have no padding: it ends at byte `last`."""
    inputs = [([source], index + position * PAIR) for position in range(GROUP)]
    for position, total in enumerate(_smoothed(inputs, weights, pairs)):
        (target + step * position).at_most(last).store(total)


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
    for size in (3, 5, 7, MOST_FILTERS - 1, MOST_FILTERS):  # every size that the first pass asks for
        with count.when_equal(size):
            taps = [(weights + number * FLOAT, number % 2 == 1) for number in range(size)]
            products = [(0, number) for number in range(size)]
            for line, totals in enumerate(_folded_sums(inputs, taps, filters * FLOAT, pairs, products)):
                for number, total in enumerate(totals):
                    (target + step * line + number * VECTOR).store(total)


def _store_responses(responses: list[tuple[Int, Vector, Vector]], imaginary_offset: Int) -> None:
    """The modulus or, where `imaginary_offset` is not 0, both parts."""
    with imaginary_offset.when_equal(0):
        for address, real, imaginary in responses:
            address.store(real.hypot(imaginary))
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
    signals = [source, source + VECTOR, source + gaussian * VECTOR]
    taps = [(weights, False), (weights + FLOAT, True), (weights + gaussian * FLOAT, False)]
    inputs = [(signals, index + position * PAIR) for position in range(POSITIONS)]
    sums = _folded_sums(inputs, taps, filters * FLOAT, pairs, [(0, 2), (1, 2), (2, 0), (2, 1), (2, 2)])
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
    taps = [(weights, False), (weights + FLOAT, True)]
    sums = _folded_sums(inputs, taps, filters * FLOAT, pairs, [(0, 0), (0, 1), (1, 0), (1, 1)])
    responses = []
    for position, (cos_cos, cos_sin, sin_cos, sin_sin) in enumerate(sums):
        shared = cos_cos.plus_product(correction.broadcast(), (means + position * VECTOR).load())
        address = target + position * VECTOR
        responses.append((address, shared - sin_sin, sin_cos + cos_sin))
        responses.append((address + map_stride, shared + sin_sin, (sin_cos - cos_sin) * sign.broadcast()))
    _store_responses(responses, imaginary_offset)


@inlined
def angular_modulus(source: Int, index: Int, weights: Int, pairs: Int, target: Int) -> None:
    """A group of vectors of |cosine + i sine| across maps, whose offsets `index` holds."""
    inputs = [([source + position * VECTOR], index) for position in range(GROUP)]
    taps = [(weights, False), (weights + FLOAT, True)]
    for position, (real, imaginary) in enumerate(
        _folded_sums(inputs, taps, 2 * FLOAT, pairs, [(0, 0), (0, 1)])
    ):
        (target + position * VECTOR).store(real.hypot(imaginary))


@inlined
def transpose_tile(source: Int, stride: Int, target: Int, target_stride: Int) -> None:
    """Transpose LANES vectors, in place if need be, by interleaving them log2(LANES) times."""
    rows, half = [(source + stride * row).load() for row in range(LANES)], LANES // 2
    masks = [[start + lane // 2 + lane % 2 * LANES for lane in range(LANES)] for start in (0, half)]
    for _ in range(half.bit_length()):
        rows = [rows[row].shuffled(rows[row + half], mask) for row in range(half) for mask in masks]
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
