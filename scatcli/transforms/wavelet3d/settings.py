"""What defines a wavelet scattering transform of volumes, and the paths and sizes that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Literal

from scatcli.errors import InputError
from scatcli.parameters import Parameters, Whole, parameter
from scatcli.transforms.engine.settings import CascadeSettings, WaveletPath, halved, largest_scale

# From a cube's centre to its 3 faces, 4 corners and 6 edges, as steps along (D, H, W).
DIRECTIONS = (
    *((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    *((1, 1, 1), (1, 1, -1), (1, -1, 1), (1, -1, -1)),
    *((1, 1, 0), (1, -1, 0), (1, 0, 1), (1, 0, -1), (0, 1, 1), (0, 1, -1)),
)
POWERS = (0.5, 1.0, 2.0)  # of a solid harmonic modulus, which global pooling averages


@dataclass(eq=False, repr=False)
class VolumeWaveletParameters(Parameters):
    """Wavelet scattering of volumes."""

    KIND: ClassVar[str] = "wavelet"

    J: Whole = parameter(3, "The number of scales; at most log2 of the longest side, rounded up.", le=10)
    wavelet: Literal["morlet", "solid_harmonic"] = parameter(
        "morlet", "Morlet wavelets have 13 directions. Solid harmonic ones are rotation-invariant."
    )
    degree: Whole = parameter(2, "The highest degree of the solid harmonics.", le=3)
    order: Whole = parameter(2, "The longest path.", le=2)
    oversampling: Whole = parameter(0, "Sample 2^oversampling times more finely.", le=10)
    pooling: Literal["grid", "global"] = parameter(
        "grid", "Local averages, or one mean a path; for solid harmonics, the means of three powers."
    )

    @property
    def settings(self) -> "Settings":
        """The present values, checked. Each set of values is checked only once."""
        return _checked_settings(
            self.J, self.wavelet, self.degree, self.order, self.oversampling, self.pooling
        )


@lru_cache(maxsize=128, typed=True)
def _checked_settings(*values: Any) -> "Settings":
    return Settings(**VolumeWaveletParameters(*values).checked().parameters())


@dataclass(unsafe_hash=True)
class Settings(VolumeWaveletParameters, CascadeSettings):
    """Checked parameters, and the paths and sizes that follow from them. Caches are keyed by them."""

    SAMPLE_NAME: ClassVar[str] = "volume"

    min_order = 0
    boundary = "reflect"
    equal_scales = False
    sigma_phi = 2 / 3

    @property
    def ignores_offsets(self) -> bool:
        return self.wavelet == "morlet"  # the solid harmonic of degree 0 is a plain Gaussian

    @property
    def pools_powers(self) -> bool:
        return self.wavelet == "solid_harmonic" and self.pools_globally

    def next_wavelets(self, path: WaveletPath) -> tuple[int, ...]:
        """The directions or the degrees with which `path` continues."""
        if self.wavelet == "morlet":
            return tuple(range(len(DIRECTIONS)))
        return (path[-1][1],) if path else tuple(range(self.degree + 1))

    def pooled_paths(self, path: WaveletPath) -> list[WaveletPath]:
        """The outputs of one map. If it has one for each power, each ends in (J, the power's number)."""
        if path and self.pools_powers:
            return [(*path, (self.J, number)) for number in range(len(POWERS))]
        return [path]

    @cached_property
    def paths(self) -> list[WaveletPath]:
        """The output paths, by length, then by (j1, l1, j2, l2), then by power."""
        layers: list[list[WaveletPath]] = [[()]]
        for _ in range(self.order):
            layers.append(
                [
                    (*path, (scale, number))
                    for path in layers[-1]
                    for scale in self.next_scales(path)
                    for number in self.next_wavelets(path)
                ]
            )
        return [pooled for layer in layers for path in layer for pooled in self.pooled_paths(path)]

    @property
    def wavelet_paths(self) -> list[WaveletPath]:
        """The wavelets of each output path, without its power."""
        return [path[:-1] for path in self.paths] if self.pools_powers else self.paths

    @cached_property
    def path_powers(self) -> list[float]:
        return [POWERS[path[-1][1]] if path and self.pools_powers else 1.0 for path in self.paths]

    @property
    def path_names(self) -> list[str]:
        names = ["_".join(f"j{scale}l{number}" for scale, number in path) for path in self.wavelet_paths]
        return [
            (name or "mean") + ("" if power == 1 else f"^{power:g}")
            for name, power in zip(names, self.path_powers, strict=True)
        ]

    def output_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        # The longest side sets the limit, since a stack of a few slices still has wide patterns in them.
        if (largest := largest_scale([max(shape)])) < self.J:
            raise InputError(
                f"J = {self.J} is too large for {'x'.join(map(str, shape))} volumes: "
                f"the largest J is {largest}"
            )
        return tuple(1 if self.pools_globally else halved(side, self.resolution(self.J)) for side in shape)
