"""What defines a wavelet scattering transform, and the paths and sizes that follow from it."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import TypeAlias

from scatcli.errors import InputError

Path: TypeAlias = tuple[tuple[int, int], ...]  # (scale, orientation) for each layer
Shape: TypeAlias = tuple[int, int]

MAX_PATHS = 200_000
_WHOLE_NUMBERS = {
    "J": (0, 16),
    "orientations": (1, 64),
    "order": (0, 6),
    "min_order": (0, 6),
    "oversampling": (0, 16),
}
_REAL_NUMBERS = {"sigma": (0.1, 16.0), "sigma_phi": (0.1, 16.0), "xi": (0.0, math.pi)}
_CHOICES = {
    "wavelet": ("morlet", "gabor"),
    "boundary": ("reflect", "zero"),
    "pooling": ("grid", "global"),
}


@dataclass(frozen=True)
class Settings:
    """The parameters of `WaveletScattering`, checked and hashable."""

    J: int
    orientations: int
    order: int
    min_order: int
    oversampling: int
    wavelet: str
    boundary: str
    pooling: str
    equal_scales: bool
    rotation_invariant: bool
    sigma: float
    xi: float
    sigma_phi: float

    def __post_init__(self) -> None:
        for kind, noun, limits in (
            (Integral, "whole number", _WHOLE_NUMBERS),
            (Real, "number", _REAL_NUMBERS),
        ):
            for name, (low, high) in limits.items():
                value = getattr(self, name)
                if not (isinstance(value, kind) and low <= float(value) <= high):
                    raise InputError(f"{name} must be a {noun} from {low:g} to {high:g}, not {value!r}")
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{name} must be {' or '.join(choices)}, not {getattr(self, name)!r}")
        if self.rotation_invariant and self.order > 2:
            raise InputError(f"rotation_invariant goes up to order 2, not {self.order}")
        if not self.path_count:
            raise InputError(f"no path has min_order {self.min_order} at J {self.J} and order {self.order}")
        if self.path_count > MAX_PATHS:
            raise InputError(
                f"these settings give {self.path_count:,} paths and the limit is {MAX_PATHS:,}: "
                "lower order, J or orientations"
            )

    @property
    def pools_globally(self) -> bool:
        # A grid of positions would turn with the image.
        return self.pooling == "global" or self.rotation_invariant

    def resolution(self, scale: int) -> int:
        """log2 of the sampling step of a signal filtered at `scale`."""
        return max(scale - self.oversampling, 0)

    def next_scales(self, path: Path) -> range:
        """The scales at which `path` continues."""
        if len(path) == self.order:
            return range(0)
        return range(path[-1][0] + (not self.equal_scales) if path else 0, self.J)

    def _angles(self, order: int) -> list[int]:
        """How many values the second entry of each layer takes, on paths of this order."""
        count = self.orientations
        if self.rotation_invariant:  # angular frequency, then relative angle
            return [[], [count // 2 + 1], [count + 1, count]][order]
        return [count] * order

    @cached_property
    def path_count(self) -> int:
        return sum(
            math.comb(self.J + max(order - 1, 0) * self.equal_scales, order) * math.prod(self._angles(order))
            for order in range(self.min_order, self.order + 1)
        )

    @cached_property
    def paths(self) -> list[Path]:
        """The output paths, by length and then by (j1, l1, j2, l2, ...)."""
        paths: list[Path] = []
        for order in range(self.min_order, self.order + 1):
            layer: list[Path] = [()]
            for angles in self._angles(order):
                layer = [
                    (*p, (j, angle)) for p in layer for j in self.next_scales(p) for angle in range(angles)
                ]
            paths += layer
        return paths

    def output_shape(self, shape: Shape) -> Shape:
        """The size of each path's map, for images of `shape`."""
        if largest_scale(shape) < self.J:
            raise InputError(
                f"J = {self.J} is too large for {shape[0]}x{shape[1]} images: "
                f"the largest J is {largest_scale(shape)}"
            )
        return (1, 1) if self.pools_globally else subsampled(shape, self.resolution(self.J))


def largest_scale(shape: Shape) -> int:
    return (int(min(shape)) - 1).bit_length()


def subsampled(shape: Shape, resolution: int) -> Shape:
    return -(-shape[0] >> resolution), -(-shape[1] >> resolution)
