"""The innermost loops of the CPU kernel.

A filter is a list of taps. Each tap has the offsets of two samples at equal distances from the centre:
their sum meets the real part of a Hermitian weight, and their difference the imaginary part.
A block is four vectors of outputs, whose sources lie `step` bytes apart.
"""

import numpy as np

from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR, Int, Vector, inlined

TAP = np.dtype([("before", np.int64), ("after", np.int64), ("real", np.float32), ("imaginary", np.float32)])
_BEFORE, _AFTER, _REAL, _IMAGINARY = 0, 8, 16, 20  # their offsets in bytes

VECTORS = 4
BLOCK = VECTORS * LANES  # floats


def _convolve(source: Int, step: Int, taps: Int, count: Int, parts: int) -> tuple[list[Vector], list[Vector]]:
    """A block's real parts and, if there are two `parts`, its imaginary ones."""
    sources = [source + step * place for place in range(VECTORS)]

    def add_tap(number: Int, totals: list[Vector]) -> list[Vector]:
        tap = taps + number * TAP.itemsize
        before, after = (tap + _BEFORE).load_int(), (tap + _AFTER).load_int()
        real, imaginary = (tap + _REAL).broadcast(), (tap + _IMAGINARY).broadcast()
        for place, centre in enumerate(sources):
            early, late = (centre + before).load(), (centre + after).load()
            totals[place] = totals[place].plus_product(real, early + late)
            if parts == 2:
                totals[VECTORS + place] = totals[VECTORS + place].plus_product(imaginary, early - late)
        return totals

    totals = count.repeat(VECTORS * parts, add_tap)
    return totals[:VECTORS], totals[VECTORS:]


def _store(target: Int, vectors: list[Vector]) -> None:
    for place, vector in enumerate(vectors):
        (target + place * VECTOR).store(vector)


@inlined
def smooth(source: Int, step: Int, taps: Int, count: Int, target: Int) -> None:
    _store(target, _convolve(source, step, taps, count, 1)[0])


@inlined
def modulus(source: Int, step: Int, taps: Int, count: Int, target: Int) -> None:
    parts = zip(*_convolve(source, step, taps, count, 2), strict=True)
    _store(target, [real.hypot(imaginary) for real, imaginary in parts])


@inlined
def rectified(source: Int, step: Int, taps: Int, count: Int, target: Int) -> None:
    """The positive part of the sum of the real and imaginary parts."""
    parts = zip(*_convolve(source, step, taps, count, 2), strict=True)
    _store(target, [(real + imaginary).positive_part() for real, imaginary in parts])


@inlined
def both_parts(source: Int, step: Int, taps: Int, count: Int, target: Int, imaginary_offset: Int) -> None:
    real, imaginary = _convolve(source, step, taps, count, 2)
    _store(target, real)
    _store(target + imaginary_offset, imaginary)


@inlined
def doubled_modulus(
    source: Int, step: Int, taps: Int, count: Int, target: Int, imaginary_offset: Int, width: Int
) -> None:
    """Two blocks: the moduli of a complex map's samples, and between them those of its midpoints."""
    real_real, real_imaginary = _convolve(source, step, taps, count, 2)
    imaginary_real, imaginary_imaginary = _convolve(source + imaginary_offset, step, taps, count, 2)
    for place in range(VECTORS):
        sample, pair = source + place * VECTOR, target + 2 * place * VECTOR
        even = sample.load().hypot((sample + imaginary_offset).load())
        real = real_real[place] - imaginary_imaginary[place]
        odd = real.hypot(real_imaginary[place] + imaginary_real[place])
        with width.when_equal(1):
            lanes = [lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)]
            _store(pair, [even.shuffled(odd, lanes[:LANES]), even.shuffled(odd, lanes[LANES:])])
        with width.unless_equal(1):
            _store(pair, [even, odd])


@inlined
def dot(source: Int, weights: Int, vectors: Int, target: Int) -> None:
    """Store one float: the weighted sum of the samples from `source` on."""

    def add_vector(number: Int, totals: list[Vector]) -> list[Vector]:
        return [totals[0].plus_product((source + number * VECTOR).load(), (weights + number * VECTOR).load())]

    target.store_sum(vectors.repeat(1, add_vector)[0])


@inlined
def dot_in_lanes(source: Int, weights: Int, vectors: Int, target: Int) -> None:
    """`dot` for a signal in each lane. It sums in the same order, so that it gives the same bits."""

    def add_samples(number: Int, totals: list[Vector]) -> list[Vector]:
        samples, row = source + number * (LANES * VECTOR), weights + number * VECTOR
        return [
            total.plus_product((samples + place * VECTOR).load(), (row + place * FLOAT).broadcast())
            for place, total in enumerate(totals)
        ]

    totals = vectors.repeat(LANES, add_samples)
    while half := len(totals) // 2:
        totals = [low + high for low, high in zip(totals[:half], totals[half:], strict=True)]
    target.store(totals[0])


@inlined
def deal(source: Int, even: Int, odd: Int) -> None:
    """Split 2 * LANES samples into the even and the odd ones."""
    first, second = source.load(), (source + VECTOR).load()
    even.store(first.shuffled(second, list(range(0, 2 * LANES, 2))))
    odd.store(first.shuffled(second, list(range(1, 2 * LANES, 2))))


@inlined
def copy_sample(source: Int, target: Int, width: Int) -> None:
    with width.when_equal(1):
        target.store_float_from(source)
    with width.unless_equal(1):
        target.store(source.load())


@inlined
def copy_reversed(source: Int, target: Int) -> None:
    vector = source.load()
    target.store(vector.shuffled(vector, list(reversed(range(LANES)))))
