"""The innermost loops of the CPU kernel. A vector holds consecutive samples of one map.

A filter is a list of taps. Each tap has the addresses of two samples at equal distances from the
centre: their sum meets the real part of a Hermitian weight, and their difference the imaginary part.
"""

import numpy as np

from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR, Int, Vector, inlined

TAP = np.dtype([("before", np.int64), ("after", np.int64), ("real", np.float32), ("imaginary", np.float32)])
_BEFORE, _AFTER, _REAL, _IMAGINARY = (TAP.fields[name][1] for name in TAP.names)  # type: ignore[index, union-attr]

_VECTORS = 4
BLOCK = _VECTORS * LANES  # the outputs of one call


def _convolve(source: Int, taps: Int, count: Int, is_complex: bool) -> tuple[list[Vector], list[Vector]]:
    def add_tap(number: Int, totals: list[Vector]) -> list[Vector]:
        tap = taps + number * TAP.itemsize
        before, after = source + (tap + _BEFORE).load_int(), source + (tap + _AFTER).load_int()
        real, imaginary = (tap + _REAL).broadcast(), (tap + _IMAGINARY).broadcast()
        for place in range(_VECTORS):
            early, late = (before + place * VECTOR).load(), (after + place * VECTOR).load()
            totals[place] = totals[place].plus_product(real, early + late)
            if is_complex:
                totals[_VECTORS + place] = totals[_VECTORS + place].plus_product(imaginary, early - late)
        return totals

    totals = count.repeat(_VECTORS * (1 + is_complex), add_tap)
    return totals[:_VECTORS], totals[_VECTORS:]


@inlined
def smooth(source: Int, taps: Int, count: Int, target: Int) -> None:
    for place, total in enumerate(_convolve(source, taps, count, is_complex=False)[0]):
        (target + place * VECTOR).store(total)


@inlined
def modulus(source: Int, taps: Int, count: Int, target: Int) -> None:
    for place, (real, imaginary) in enumerate(zip(*_convolve(source, taps, count, True), strict=True)):
        (target + place * VECTOR).store(real.hypot(imaginary))


@inlined
def rectified(source: Int, taps: Int, count: Int, target: Int) -> None:
    """The positive part of the sum of the real and imaginary parts."""
    for place, (real, imaginary) in enumerate(zip(*_convolve(source, taps, count, True), strict=True)):
        (target + place * VECTOR).store((real + imaginary).positive_part())


@inlined
def dot(source: Int, weights: Int, vectors: Int, target: Int) -> None:
    """Store one float: the weighted sum of the samples from `source` on."""

    def add_vector(number: Int, totals: list[Vector]) -> list[Vector]:
        return [totals[0].plus_product((source + number * VECTOR).load(), (weights + number * VECTOR).load())]

    target.store_sum(vectors.repeat(1, add_vector)[0])


@inlined
def deal(source: Int, even: Int, odd: Int) -> None:
    """Split 2 * LANES samples into the even and the odd ones."""
    first, second = source.load(), (source + LANES * FLOAT).load()
    even.store(first.shuffled(second, list(range(0, 2 * LANES, 2))))
    odd.store(first.shuffled(second, list(range(1, 2 * LANES, 2))))


@inlined
def copy_reversed(source: Int, target: Int) -> None:
    vector = source.load()
    target.store(vector.shuffled(vector, list(reversed(range(LANES)))))
