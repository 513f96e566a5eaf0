"""The settings that shape a cascade of any dimension, and the scales and sizes that follow from them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

from scatcli.errors import InputError

# For each layer, the scale and the wavelet's number within that scale, such as its orientation.
WaveletPath: TypeAlias = tuple[tuple[int, int], ...]


class Stage(NamedTuple):
    """A kind of map in the cascade. All maps of one stage are filtered alike."""

    resolution: int  # log2 of the map's sampling step
    scales: range  # of the wavelets that are applied to it


class CascadeSettings(ABC):
    """The base of a transform's settings, which must be hashable and supply these attributes."""

    SAMPLE_NAME: ClassVar[str]  # for messages, such as "image"

    J: int
    order: int
    min_order: int
    oversampling: int
    boundary: Literal["reflect", "zero"]
    pooling: Any  # "global", or else it pools on a grid
    equal_scales: bool
    sigma_phi: float

    @cached_property
    @abstractmethod
    def paths(self) -> list[WaveletPath]:
        """The output's paths, in order."""

    @property
    @abstractmethod
    def ignores_offsets(self) -> bool:
        """Whether adding a constant to a sample changes only the path of order 0."""

    @property
    def path_powers(self) -> Sequence[float]:
        """The power of the modulus that each path averages, or one power for all."""
        return (1,)

    @property
    def pools_globally(self) -> bool:
        return self.pooling == "global"

    def resolution(self, scale: int) -> int:
        """log2 of the sampling step of a map that was filtered at `scale`."""
        return max(scale - self.oversampling, 0)

    def next_scales(self, path: WaveletPath) -> range:
        """The scales at which `path` continues."""
        if len(path) == self.order:
            return range(0)
        if not path:
            return range(self.J)
        last_scale = path[-1][0]
        return range(last_scale if self.equal_scales else last_scale + 1, self.J)

    def stage(self, path: WaveletPath) -> Stage:
        return Stage(self.resolution(path[-1][0]) if path else 0, self.next_scales(path))

    def stages(self) -> list[Stage]:
        """Every stage that the cascade reaches."""
        # A path's stage depends only on its length and its last scale, so one path stands for many.
        layer: list[WaveletPath] = [()]
        stages = []
        while layer:
            stages += [self.stage(path) for path in layer]
            children = {scale: (*path, (scale, 0)) for path in layer for scale in self.next_scales(path)}
            layer = list(children.values())
        return list(dict.fromkeys(stages))

    def output_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        """The size of each path's map, for samples of `shape`."""
        if largest_scale(shape) < self.J:
            raise InputError(
                f"J = {self.J} is too large for {'x'.join(map(str, shape))} {self.SAMPLE_NAME}s: "
                f"the largest J is {largest_scale(shape)}"
            )
        if self.pools_globally:
            return (1,) * len(shape)
        return tuple(halved(length, self.resolution(self.J)) for length in shape)


def largest_scale(shape: Sequence[int]) -> int:
    """log2 of the shortest side, rounded up."""
    return (int(min(shape)) - 1).bit_length()


def halved(length: int, times: int) -> int:
    """A length after so many halvings, rounded up."""
    return -(-length >> times)
