"""The 1-D filters whose products are the wavelets, as short lists of symmetric taps.

A wide filter need not run on the full signal. It runs on a level of a pyramid of halved signals,
with taps fitted so that the halvings and the taps together equal the exact filter.
"""

from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import i0

from scatcli.arrays import Array

# For each step of a chain of filters: whether its outputs fall halfway between its inputs.
Phases: TypeAlias = tuple[bool, ...]

TOLERANCE = 3.5e-4  # relative L2 error of a fitted filter
_CUT = 4.0  # in widths; where a Gaussian too wide to fit is cut off
_MOST_FITTED_PAIRS = 40
_HALVING_REACH, _HALVING_CUTOFF, _HALVING_WINDOW = 5.2, 0.146, 7.06


class Filters(NamedTuple):
    """A cosine and a sine under a Gaussian for each frequency, then the Gaussian alone."""

    width: float
    frequencies: tuple[float, ...] = ()

    def sample(self, offsets: Array) -> Array:
        """(offsets, filters) values, scaled so that the Gaussian sums to 1 over `offsets`."""
        envelope = np.exp(-0.5 * (offsets / self.width) ** 2)
        waves = [wave(frequency * offsets) for frequency in self.frequencies for wave in (np.cos, np.sin)]
        return np.stack([*waves, np.ones(len(offsets))], axis=1) * (envelope / envelope.sum())[:, None]


class Taps(NamedTuple):
    """output[p] = sum over k of weights[k] * (x[p - offsets[k]] +- x[p + offsets[k]]).

    Odd-numbered filters, the sines, take the minus sign. Pairing the inputs halves the products.
    """

    offsets: Array  # (pairs,) in samples of the original signal
    weights: Array  # (pairs, filters)


def centred(count: int, step: float = 1.0) -> Array:
    return (np.arange(count) - (count - 1) / 2) * step


def fold(values: Array, step: float = 1.0) -> Taps:
    """The taps of centred, symmetric or antisymmetric (length, filters) values."""
    middle = len(values) // 2
    weights = values[middle:].copy()
    if len(values) % 2:
        weights[0] /= 2  # the centre is paired with itself
    return Taps(centred(len(values), step)[middle:], weights)


def _support(reach: float, between: bool) -> Array:
    return centred(2 * max(int(reach + 0.5), 1) if between else 2 * int(reach) + 1)


@lru_cache
def halving(between: bool) -> Array:
    """The low-pass filter before dropping every other sample: a sinc under a Kaiser window."""
    offsets = _support(_HALVING_REACH, between)
    values = np.sinc(_HALVING_CUTOFF * offsets)
    values *= i0(_HALVING_WINDOW * np.sqrt(1 - (offsets / _HALVING_REACH) ** 2))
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
def design(filters: Filters, phases: Phases) -> Taps | None:
    """The fewest taps that give `filters` after the halvings `phases[:-1]`, or None if none do."""
    response, step, between = _pyramid_response(phases[:-1]), 2 ** (len(phases) - 1), phases[-1]
    shortest = len(_support(3 * filters.width / step, between))
    for count in range(shortest, min(2 * shortest + 6, 2 * _MOST_FITTED_PAIRS), 2):
        values, error = _fit(filters, _shifted_copies(response, count, step))
        if error <= TOLERANCE:
            return fold(values, step)
    return fold(filters.sample(_support(_CUT * filters.width, between))) if step == 1 else None


def _fit(filters: Filters, basis: Array) -> tuple[Array, float]:
    """Least squares over the columns of `basis`, and the largest relative error."""
    margin = max(int(6 * filters.width) - len(basis) // 2, 0)
    basis = np.pad(basis, ((margin, margin), (0, 0)))
    offsets = centred(len(basis))
    target = filters.sample(offsets)
    # Images are mostly slow variation, to which a wavelet barely responds. Matching the first
    # moments keeps that small response accurate too.
    moments = 1e3 * (offsets / filters.width) ** np.arange(3)[:, None]
    values = np.linalg.lstsq(np.vstack([basis, moments @ basis]), np.vstack([target, moments @ target]))[0]
    errors = np.linalg.norm(basis @ values - target, axis=0)
    return values, float(errors.max() / np.linalg.norm(target[:, -1]))
