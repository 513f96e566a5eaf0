"""What defines a wavelet scattering transform, and the paths and sizes that follow from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from pydantic import Field

from scatcli.errors import InputError
from scatcli.parameters import Count, Number, Parameters, Whole, parameter
from scatcli.transforms.engine.settings import CascadeSettings, Stage, WaveletPath
from scatcli.transforms.engine.settings import largest_scale as largest_scale

Shape: TypeAlias = tuple[int, int]
Width: TypeAlias = Annotated[float, Field(strict=True, ge=0.1, le=16)]

MAX_PATHS = 200_000


@dataclass(eq=False, repr=False)
class WaveletParameters(Parameters):
    """Wavelet scattering of images."""

    KIND: ClassVar[str] = "wavelet"

    J: Whole = parameter(3, "The number of scales; at most log2 of the shorter side, rounded up.", le=16)
    orientations: Count = parameter(6, "Wavelet angles in half a turn.", le=64)
    order: Whole = parameter(2, "The longest path.", le=6)
    min_order: Whole = parameter(0, "The shortest path.", le=6)
    oversampling: Whole = parameter(0, "Sample 2^oversampling times more finely.", le=16)
    wavelet: Literal["morlet", "gabor"] = parameter("morlet", "Morlet is Gabor corrected to zero mean.")
    boundary: Literal["reflect", "zero"] = parameter("reflect", "How signals continue past the edge.")
    pooling: Literal["grid", "global"] | None = parameter(
        None, "Local averages, or one mean a path. Default: `grid`, or `global` where rotation-invariant."
    )
    equal_scales: bool = parameter(False, "Also follow paths on which a scale repeats.")
    rotation_invariant: bool = parameter(
        False, "Combined scattering over position and angle; pools globally."
    )
    sigma: Width = parameter(1.0, "The finest wavelet's width, in pixels.")
    xi: Number = parameter(3 * math.pi / 4, "The finest wavelet's frequency, in radians a pixel.", le=math.pi)
    sigma_phi: Width = parameter(2 / 3, "The average's width, over 2^J.")

    @property
    def settings(self) -> "Settings":
        """The present values, checked. Each set of values is checked only once."""
        return _checked_settings(*_values_of(self))

    def implied_values(self) -> dict[str, Any]:
        return {"pooling": self.pooling or ("global" if self.rotation_invariant else "grid")}

    def check_together(self) -> None:
        Settings(*_values_of(self))


_values_of = attrgetter(*(field.name for field in fields(WaveletParameters)))


@lru_cache(maxsize=128, typed=True)
def _checked_settings(*values: Any) -> "Settings":
    return Settings(**WaveletParameters(*values).checked().parameters())


@dataclass(unsafe_hash=True)
class Settings(WaveletParameters, CascadeSettings):
    """Checked parameters, and the paths and sizes that follow from them. Caches are keyed by them."""

    SAMPLE_NAME: ClassVar[str] = "image"

    def __post_init__(self) -> None:
        if self.rotation_invariant and self.pooling != "global":
            raise InputError(
                "rotation_invariant needs global pooling, since a grid would turn with the image: "
                "leave pooling unset"
            )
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
    def ignores_offsets(self) -> bool:
        return self.wavelet == "morlet" and self.boundary == "reflect"

    def output_shape(self, shape: Sequence[int]) -> Shape:
        height, width = super().output_shape(shape)
        return height, width

    def stages(self) -> list[Stage]:
        stages = super().stages()
        if self.rotation_invariant:
            # The angular moduli of every scale are averaged, and not filtered any further.
            stages += [Stage(self.resolution(scale), range(0)) for scale in range(self.J)]
        return list(dict.fromkeys(stages))

    @cached_property
    def path_count(self) -> int:
        """The number of paths, found without listing them, as there may be far too many."""
        total = 0
        for order in range(self.min_order, self.order + 1):
            repeats = max(order - 1, 0) if self.equal_scales else 0
            total += math.comb(self.J + repeats, order) * math.prod(self._angle_counts(order))
        return total

    @cached_property
    def paths(self) -> list[WaveletPath]:
        """The output paths, by length and then by (j1, l1, j2, l2, ...)."""
        paths: list[WaveletPath] = []
        for order in range(self.min_order, self.order + 1):
            layer: list[WaveletPath] = [()]
            for angles in self._angle_counts(order):
                layer = [
                    (*path, (scale, angle))
                    for path in layer
                    for scale in self.next_scales(path)
                    for angle in range(angles)
                ]
            paths += layer
        return paths

    def _angle_counts(self, order: int) -> list[int]:
        """How many values the second entry of each layer takes, on paths of this order."""
        count = self.orientations
        if self.rotation_invariant:  # the entries are an angular frequency, and then a relative angle
            return [[], [count // 2 + 1], [count + 1, count]][order]
        return [count] * order
