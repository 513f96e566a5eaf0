"""What a report relies on in a results file, so that damage is named before anything is drawn."""

import base64
import io
from typing import Annotated, Any, Literal, Self

from PIL import Image
from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, NonNegativeInt, model_validator

from scatcli.studies.findings import Chart

Metrics = dict[str, FiniteFloat | None]


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def decoded(png: str) -> Image.Image:
    try:
        return Image.open(io.BytesIO(base64.b64decode(png)), formats=["png"]).convert("RGB")
    except (OSError, SyntaxError) as error:
        raise ValueError("it is not a PNG image") from error


class Run(BaseModel):
    chosen: dict[str, Any]
    metrics: Metrics
    train_count: int
    test_count: int
    group: str | None = None


class Published(BaseModel):
    label: str
    metric: str
    value: FiniteFloat


class Row(BaseModel):
    settings: dict[str, Any]
    metrics: Metrics
    runs: list[Run] = Field(min_length=1)
    published: list[Published]


class Comparison(BaseModel):
    row: NonNegativeInt
    best: NonNegativeInt
    difference: FiniteFloat
    interval: Annotated[list[FiniteFloat], Field(min_length=2, max_length=2)] | None


class Trial(BaseModel):
    settings: dict[str, Any]
    metrics: dict[str, FiniteFloat]


class Confusion(BaseModel):
    classes: list[str] = Field(min_length=1)
    counts: list[list[NonNegativeInt]]

    @model_validator(mode="after")
    def _square(self) -> Self:
        _require({len(self.counts), *map(len, self.counts)} == {len(self.classes)}, "it is not square")
        return self


class Mistake(BaseModel):
    id: str
    target: str
    prediction: str
    png: Annotated[str, AfterValidator(decoded)] | None = None


class Scatter(BaseModel):
    target: list[FiniteFloat] = Field(min_length=1)
    prediction: list[FiniteFloat]

    @model_validator(mode="after")
    def _paired(self) -> Self:
        _require(len(self.target) == len(self.prediction), "targets and predictions differ in number")
        return self


class Spectrum(BaseModel):
    wavelet: Literal["diffusion", "hann", "hann_warped", "monic"]
    eigenvalues: list[FiniteFloat]
    grid: list[FiniteFloat]
    responses: list[list[FiniteFloat]]

    @model_validator(mode="after")
    def _on_grid(self) -> Self:
        _require(set(map(len, self.responses)) == {len(self.grid)}, "the responses do not match the grid")
        return self


class Details(BaseModel):
    validation: list[Trial] = []
    confusion: Confusion | None = None
    mistakes: list[Mistake] = []
    scatter: Scatter | None = None
    spectrum: Spectrum | None = None


class Data(BaseModel):
    samples: int
    fingerprint: str
    notes: list[str]


class AnyResults(BaseModel):
    title: str
    data: Data
    versions: dict[str, str]


class StudyResults(AnyResults):
    measurements: list[dict[str, Any]]
    charts: list[Chart]


class EvaluationResults(AnyResults):
    metric: Literal["error_percent", "mae"]
    rows: list[Row] = Field(min_length=1)
    comparisons: list[Comparison]
    details: list[Details]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        trials = [trial for details in self.details for trial in details.validation]
        scored = [row.metrics for row in self.rows] + [run.metrics for row in self.rows for run in row.runs]
        _require(len(self.details) == len(self.rows), "rows and details differ in number")
        _require(
            all(max(c.row, c.best) < len(self.rows) for c in self.comparisons), "a compared row is absent"
        )
        _require(
            all(metrics.get(self.metric) is not None for metrics in scored), f"a run lacks {self.metric}"
        )
        _require(
            all({self.metric, "smoothed"} <= t.metrics.keys() for t in trials), "a trial lacks its score"
        )
        return self
