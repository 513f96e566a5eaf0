"""The wavelets of volumes, as weighted sums of products of one filter along each axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from scatcli.arrays import Array
from scatcli.transforms.engine.filters import FilterSet, GaborFilters
from scatcli.transforms.engine.planning import Filtering
from scatcli.transforms.wavelet3d.settings import DIRECTIONS, Settings

Product: TypeAlias = tuple[int, ...]  # the number of a filter for each axis
Component: TypeAlias = dict[Product, float]  # a real filter of volumes: the weight of each product

_FREQUENCY = 3 * math.pi / 4  # of the finest Morlet wavelet, in radians a voxel. Its width is one voxel

# A Morlet wave moves along 1, 2 or 3 axes. An axis has a cosine and a sine for each case, then the Gaussian.
_GAUSSIAN = 6
_LOCAL_MEAN = (_GAUSSIAN,) * 3

# The real solid harmonics of each degree l, whose squares sum to r^(2l). Each is a factor times a
# polynomial, in which "xxy" stands for x^2 y.
_HARMONICS: list[list[tuple[float, dict[str, int]]]] = [
    [(1, {"": 1})],
    [(1, {"x": 1}), (1, {"y": 1}), (1, {"z": 1})],
    [
        *((math.sqrt(3), {mixed: 1}) for mixed in ("xy", "xz", "yz")),
        (math.sqrt(3) / 2, {"xx": 1, "yy": -1}),
        (1 / 2, {"zz": 2, "xx": -1, "yy": -1}),
    ],
    [
        (math.sqrt(15), {"xyz": 1}),
        (math.sqrt(15) / 2, {"xxz": 1, "yyz": -1}),
        (math.sqrt(5 / 8), {"xxx": 1, "xyy": -3}),
        (math.sqrt(5 / 8), {"yyy": 1, "xxy": -3}),
        (math.sqrt(3 / 8), {"xzz": 4, "xxx": -1, "xyy": -1}),
        (math.sqrt(3 / 8), {"yzz": 4, "xxy": -1, "yyy": -1}),
        (1 / 2, {"zzz": 2, "xxz": -3, "yyz": -3}),
    ],
]


class GaussianDerivatives(NamedTuple):
    """A Gaussian and its derivatives up to `degree`, as Hermite polynomials under the Gaussian.

    In a harmonic polynomial, putting Hermite polynomials in place of the powers changes nothing. Unlike
    the powers, each has zero mean, so no large terms have to cancel.
    """

    width: float
    degree: int

    @property
    def highest_frequency(self) -> float:
        return (4 + self.degree / 3) / self.width

    def sample(self, offsets: Array) -> Array:
        return hermevander(offsets / self.width, self.degree) * GaborFilters(self.width).sample(offsets)


def bank_filters(settings: Settings, dilation: float) -> tuple[FilterSet, ...]:
    """One scale's filters, which are the same for each axis."""
    if settings.wavelet == "solid_harmonic":
        return (GaussianDerivatives(dilation, settings.degree),) * 3
    frequencies = tuple(_FREQUENCY / dilation / math.sqrt(axes) for axes in (1, 2, 3))
    return (GaborFilters(dilation, frequencies),) * 3


@dataclass(frozen=True)
class Wavelet:
    """Real filters, whose responses' Euclidean norm is the modulus. Calling it gives their weights."""

    family: str
    number: int  # of its direction, or its degree
    bank: int  # the number of its scale's filtering

    @property
    def terms(self) -> list[list[Product]]:
        """The products of each component. Shorter lists are padded, with the weight 0."""
        components = self._components()
        longest = max(map(len, components))
        return [
            [*component, *[next(iter(component))] * (longest - len(component))] for component in components
        ]

    def __call__(self, filterings: Sequence[Filtering]) -> Array:
        components = self._components()
        if self.family == "morlet":
            # The real part loses as much of the local mean as brings the fitted taps to zero mean.
            real = components[0]
            total = sum(weight * _gain(filterings[self.bank], term) for term, weight in real.items())
            real[_LOCAL_MEAN] = -total / _gain(filterings[self.bank], _LOCAL_MEAN)
        weights = np.zeros((len(components), max(map(len, components))))
        for row, component in zip(weights, components, strict=True):
            row[: len(component)] = list(component.values())
        return weights

    def _components(self) -> list[Component]:
        if self.family == "morlet":
            return _morlet_parts(DIRECTIONS[self.number])
        return [
            {tuple(map(term.count, "zyx")): factor * weight for term, weight in polynomial.items()}
            for factor, polynomial in _HARMONICS[self.number]
        ]


def _morlet_parts(direction: tuple[int, int, int]) -> list[Component]:
    """The real and the imaginary part of the product of cosine +- i sine along each moving axis."""
    cosine = 2 * (sum(map(abs, direction)) - 1)
    factors = [{cosine: 1, cosine + 1: 1j * step} if step else {_GAUSSIAN: 1} for step in direction]
    real: Component = {_LOCAL_MEAN: 0.0}
    imaginary: Component = {}
    for term in product(*factors):
        weight = math.prod(axis[number] for axis, number in zip(factors, term, strict=True))
        (real if weight.real else imaginary)[term] = weight.real + weight.imag
    return [real, imaginary]


def _gain(filtering: Filtering, term: Product) -> float:
    """A product's response to a constant. That of an antisymmetric filter is 0."""
    return math.prod(
        0 if number % 2 else 2 * operator.taps.weights[:, number].sum()
        for operator, number in zip(filtering, term, strict=True)
    )
