"""A large sample, cut up so that a saved model can predict each tile."""

from collections.abc import Callable
from dataclasses import dataclass

from scatcli.arrays import Array
from scatcli.sources.dataset import Samples


@dataclass(frozen=True)
class Tiled:
    """The model sees windows of a size that it knows. A tile's answer is the mean over its windows."""

    ids: Array  # of the tiles
    columns: dict[str, Array]  # where each tile lies
    windows: Samples  # equally many for each tile, in the tiles' order
    overview: Callable[[], Array]  # a small 8-bit picture of the whole sample
