"""Line charts and tables as data, which a results file holds and a report draws."""

from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field, FiniteFloat, model_validator

Record: TypeAlias = dict[str, Any]  # one line of a table, by heading


class Series(BaseModel):
    label: str
    x: list[FiniteFloat]
    y: list[FiniteFloat]
    spread: list[FiniteFloat | None] | None = None  # a standard deviation at each point
    dashed: bool = False
    colour_of: str | None = None  # the label of an earlier series that this one belongs with

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if not len(self.x) == len(self.y) == len(self.spread or self.y):
            raise ValueError("x, y and spread differ in length")
        return self

    @classmethod
    def of(cls, label: str, x: ArrayLike, y: ArrayLike, **style: Any) -> Self:
        return cls(label=label, x=np.ravel(x).tolist(), y=np.ravel(y).tolist(), **style)

    @classmethod
    def over_runs(cls, label: str, x: ArrayLike, runs: ArrayLike) -> Self:
        """The mean and spread of (runs, points) values."""
        values = np.asarray(runs, float)
        spread = values.std(axis=0, ddof=1).tolist() if len(values) > 1 else None
        return cls.of(label, x, values.mean(axis=0), spread=spread)


class Chart(BaseModel):
    name: str = Field(pattern=r"^[a-z0-9-]{1,40}$")  # becomes part of a file's name
    title: str
    caption: str = ""
    x_label: str
    y_label: str
    log_x: bool = False
    log_y: bool = False
    series: list[Series] = Field(min_length=1)
