"""Several sources of samples, read as one."""

from collections.abc import Sequence

import numpy as np

from scatcli.arrays import Array
from scatcli.sources.dataset import Samples


class JoinedSamples(Samples):
    def __init__(self, sources: Sequence[Samples]) -> None:
        self._sources = sources
        self._starts = np.cumsum([0, *map(len, sources)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def read(self, rows: Array) -> list[Array]:
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        samples: dict[int, Array] = {}
        for owner in np.unique(owners):
            places = np.flatnonzero(owners == owner)
            own_rows = np.asarray(rows)[places] - self._starts[owner]
            samples.update(zip(places.tolist(), self._sources[owner].read(own_rows), strict=True))
        return [samples[place] for place in range(len(rows))]
