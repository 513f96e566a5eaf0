"""The 1-D filters whose products are the wavelets, as short lists of symmetric taps.

A wide filter need not run on the full signal. It runs on a level of a pyramid of halved signals,
with taps fitted so that the halvings and the taps together equal the exact filter.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from scipy.special import i0

from scatcli.arrays import Array

# For each step of a chain of filters: whether its outputs fall halfway between its inputs.
Phases: TypeAlias = tuple[bool, ...]

# The relative L2 error of a fitted filter. A path of order 2 passes three filterings and may err by 1e-3.
TOLERANCE = 3.5e-4
_MOST_FITTED_PAIRS = 40  # longer filters are too slow to fit, and are simply cut off
_CUT_IN_WIDTHS = 4.0  # there a Gaussian has fallen to 3.4e-4 of its peak, just under the tolerance

# The halving filter has 10 or 11 taps. Its passband need not be flat, since the taps that follow it are
# fitted to undo its droop. They cannot undo aliasing. With these three numbers, its gain is below the
# tolerance from 0.6 of the highest frequency up, which is what halving folds onto the wide filters' band.
_HALVING_REACH = 5.2  # the half-width of its Kaiser window, in samples
_HALVING_CUTOFF = 0.146  # of its sinc, as a share of the highest frequency
_HALVING_KAISER_BETA = 7.06

_MOMENTS = 3  # a fit matches the filter's response to constants, ramps and parabolas,
_MOMENT_WEIGHT = 1e3  # with so much weight that the match is all but exact


class FilterSet(Hashable, Protocol):
    """Filters along one axis, under one Gaussian envelope.

    Even-numbered filters are symmetric, and odd-numbered ones antisymmetric. The errors of a fit are
    relative to the norm of the last filter.
    """

    @property
    def width(self) -> float:
        """The envelope's standard deviation, in samples."""

    @property
    def highest_frequency(self) -> float:
        """In radians a sample. Above it, every filter's gain is negligible."""

    def sample(self, offsets: Array) -> Array:
        """The (offsets, filters) values."""


class GaborFilters(NamedTuple):
    """A cosine and a sine under a Gaussian for each frequency, then the Gaussian alone."""

    width: float
    frequencies: tuple[float, ...] = ()

    @property
    def highest_frequency(self) -> float:
        return max(self.frequencies, default=0) + _CUT_IN_WIDTHS / self.width

    def sample(self, offsets: Array) -> Array:
        """(offsets, filters) values, scaled so that the Gaussian sums to 1 over `offsets`."""
        envelope = np.exp(-0.5 * (offsets / self.width) ** 2)
        waves = [wave(frequency * offsets) for frequency in self.frequencies for wave in (np.cos, np.sin)]
        return np.stack([*waves, np.ones(len(offsets))], axis=1) * (envelope / envelope.sum())[:, None]


@dataclass(frozen=True, eq=False)
class Taps:
    """output[p] = sum over k of weights[k] * (x[p - offsets[k]] +- x[p + offsets[k]]).

    Odd-numbered filters, such as sines, take the minus sign. Pairing the inputs halves the products.
    """

    offsets: Array  # (pairs,) in half samples of the original signal, so that they are whole numbers
    weights: Array  # (pairs, filters)


def centred(count: int, step: float = 1.0) -> Array:
    """`count` evenly spaced positions about 0."""
    return (np.arange(count) - (count - 1) / 2) * step


def fold(values: Array, step: int = 1) -> Taps:
    """The taps of centred, symmetric or antisymmetric (length, filters) values, `step` samples apart."""
    weights = values[len(values) // 2 :].copy()
    has_centre = len(values) % 2
    if has_centre:
        weights[0] /= 2  # the centre is paired with itself
    return Taps(np.arange(0 if has_centre else step, len(values) * step, 2 * step), weights)


def _support(reach: float, between: bool) -> Array:
    """The offsets of the samples within `reach` of an output, which lies on a sample or `between` two."""
    return centred(2 * max(int(reach + 0.5), 1) if between else 2 * int(reach) + 1)


@lru_cache
def halving(between: bool) -> Array:
    """The low-pass filter before dropping every other sample: a sinc under a Kaiser window."""
    offsets = _support(_HALVING_REACH, between)
    values = np.sinc(_HALVING_CUTOFF * offsets)
    values *= i0(_HALVING_KAISER_BETA * np.sqrt(1 - (offsets / _HALVING_REACH) ** 2))
    return values / values.sum()


@lru_cache(maxsize=256)
def _pyramid_response(phases: Phases) -> Array:
    """The one filter on the original signal that a chain of halvings amounts to."""
    if not phases:
        return np.ones(1)
    finer, step = _pyramid_response(phases[:-1]), 2 ** (len(phases) - 1)
    return _shifted_copies(finer, len(halving(phases[-1])), step) @ halving(phases[-1])


def _shifted_copies(response: Array, count: int, step: int) -> Array:
    copies = np.zeros((len(response) + (count - 1) * step, count))
    for index in range(count):
        copies[index * step : index * step + len(response), index] = response
    return copies


@lru_cache(maxsize=4096)
def fit_taps(filters: FilterSet, phases: Phases) -> Taps | None:
    """The fewest taps that give `filters` after the halvings `phases[:-1]`, or None if none do."""
    response, step, between = _pyramid_response(phases[:-1]), 2 ** (len(phases) - 1), phases[-1]
    # The search starts at 3 widths either side, and gives up at a little over twice as many taps.
    shortest = len(_support(3 * filters.width / step, between))
    for count in range(shortest, min(2 * shortest + 6, 2 * _MOST_FITTED_PAIRS), 2):
        values, error = _least_squares(filters, _shifted_copies(response, count, step))
        if error <= TOLERANCE:
            return fold(values, step)
    return fold(filters.sample(_support(_CUT_IN_WIDTHS * filters.width, between))) if step == 1 else None


def _least_squares(filters: FilterSet, basis: Array) -> tuple[Array, float]:
    """Least squares over the columns of `basis`, and the largest relative error."""
    # The error is measured out to 6 widths, so that it includes the tails that the taps leave out.
    margin = max(int(6 * filters.width) - len(basis) // 2, 0)
    basis = np.pad(basis, ((margin, margin), (0, 0)))
    offsets = centred(len(basis))
    target = filters.sample(offsets)
    # Images are mostly slow variation, to which a wavelet barely responds. Matching the first
    # moments keeps that small response accurate too.
    moments = _MOMENT_WEIGHT * (offsets / filters.width) ** np.arange(_MOMENTS)[:, None]
    values = np.linalg.lstsq(np.vstack([basis, moments @ basis]), np.vstack([target, moments @ target]))[0]
    errors = np.linalg.norm(basis @ values - target, axis=0)
    return values, float(errors.max() / np.linalg.norm(target[:, -1]))
