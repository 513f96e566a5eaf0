"""A step is fitted anew on the training rows of every fold, and can save all that it learned."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from scatcli.arrays import Array
from scatcli.sources.dataset import Dataset


@dataclass(frozen=True)
class Context:
    """What is known of each row beside its values. It never holds the target."""

    subjects: Array | None = None
    groups: Array | None = None  # sites
    covariates: Array | None = None  # (rows, covariates) numbers

    @classmethod
    def of(cls, dataset: Dataset) -> "Context":
        return cls(dataset.subjects, dataset.groups, dataset.covariates)

    def take(self, rows: Array) -> "Context":
        return Context(*(None if values is None else values[rows] for values in vars(self).values()))


class Step(ABC):
    LEARNED: ClassVar[tuple[str, ...]]  # the attributes that `fit` may set: arrays or JSON values

    @abstractmethod
    def fit(self, X: Array, context: Context) -> Self: ...

    @abstractmethod
    def transform(self, X: Array, context: Context) -> Array:
        """It may overwrite X."""

    def width(self, inputs: int) -> int:
        """At most how many values a row of `inputs` values becomes."""
        return inputs

    def figure_data(self) -> dict[str, Any]:
        """What a report can draw of the fitted step, by its key in a row's details."""
        return {}

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.LEARNED if hasattr(self, name)}

    def restore(self, state: dict[str, Any]) -> None:
        for name in self.LEARNED:
            if name in state:
                setattr(self, name, state[name])
