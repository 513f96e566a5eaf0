"""What a wavelet family provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from scatcli.arrays import Array


@dataclass(frozen=True)
class Family(ABC):
    """J filters h_0..h_(J-1) on [0, gamma]. `shape` holds what `fit_shape` learned."""

    J: int
    shape: dict[str, float] = field(default_factory=dict)

    min_J = 3

    @property
    @abstractmethod
    def gamma(self) -> float:
        """The top of the interval onto which the eigenvalues are mapped."""

    @abstractmethod
    def responses(self, x: Array) -> Array:
        """(J, len(x)): each filter's gain at the eigenvalues x."""

    def fit_shape(self, spectrum: Array, eigenvectors: Array, rows: int) -> dict[str, float]:
        """Constants that adapt the filters to a spectrum estimated from `rows` rows. Most have none."""
        return {}
