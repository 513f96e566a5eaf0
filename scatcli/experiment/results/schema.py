"""The results file. `scat evaluate` and `scat study` write these types, and `scat report` reads them."""

import base64
import io
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, NonNegativeInt, model_validator

from scatcli.config.schema import Metric
from scatcli.experiment.results.charts import Chart, Record

if TYPE_CHECKING:
    from PIL.Image import Image

# Raise it with any change that an older `scat report` would misread. What format 1 lacks has a default.
RESULTS_VERSION = 2

Metrics = dict[str, FiniteFloat | None]
Interval = Annotated[list[FiniteFloat], Field(min_length=2, max_length=2)]


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def decoded(png: str) -> "Image":
    from PIL import Image

    try:
        return Image.open(io.BytesIO(base64.b64decode(png)), formats=["png"]).convert("RGB")
    except (OSError, SyntaxError) as error:
        raise ValueError("it is not a PNG image") from error


def _checked_png(png: str) -> str:
    decoded(png)
    return png


class Member(BaseModel):
    settings: dict[str, Any]
    weight: FiniteFloat


class Run(BaseModel):
    seed: int
    chosen: dict[str, Any]  # the settings of the heaviest member
    members: list[Member] = []
    metrics: Metrics
    train_count: int
    test_count: int
    group: str | None = None  # the one that was held out

    @model_validator(mode="after")
    def _with_members(self) -> Self:
        """Format 1 names only the chosen settings."""
        self.members = self.members or [Member(settings=self.chosen, weight=1.0)]
        return self


class Published(BaseModel):
    label: str
    metric: str
    value: FiniteFloat


class ClassScores(BaseModel):
    """One class against the rest: the mean over repeats. `tested` is their sum."""

    name: str
    tested: int
    sensitivity_percent: FiniteFloat
    specificity_percent: FiniteFloat | None
    precision_percent: FiniteFloat | None  # None where the class was never predicted
    auc: FiniteFloat | None


class SiteScores(BaseModel):
    name: str
    tested: int
    metrics: Metrics


class PermutationTest(BaseModel):
    count: int
    within_sites: bool
    p_values: dict[str, FiniteFloat]  # by metric
    shuffled: dict[str, FiniteFloat]  # each metric's mean over the shuffles


class GroupGaps(BaseModel):
    name: str
    subjects: int
    gaps: list[FiniteFloat] = Field(min_length=1)


class Difference(BaseModel):
    group: str
    difference: FiniteFloat
    interval: Interval
    effect_size: FiniteFloat
    p_value: FiniteFloat


class Contrast(BaseModel):
    by: str
    reference: str
    adjusted_for: list[str]
    of: str  # the column of predictions.csv that is compared
    slope: FiniteFloat | None  # of the prediction against the target; a real shift shows at this share
    groups: list[GroupGaps]  # the reference first
    differences: list[Difference]

    @model_validator(mode="after")
    def _of_known_groups(self) -> Self:
        known = {group.name for group in self.groups}
        _require(all(entry.group in known for entry in self.differences), "a compared group is absent")
        return self


class Row(BaseModel):
    settings: dict[str, Any]
    metrics: Metrics  # the mean over repeats; a repeat's runs are pooled
    beats_chance: dict[str, bool] = {}  # by metric
    intervals: dict[str, Interval] = {}  # 95%, over the tested subjects
    permutation_test: PermutationTest | None = None
    site_alone: dict[str, FiniteFloat] = {}  # the scores of knowing only the site, where they beat chance
    sites: list[SiteScores] = []  # for numbers, where no site is held out
    coverage_percent: FiniteFloat | None = None  # of the test samples, by `lower` and `upper`
    gap_correlation: FiniteFloat | None = None  # of the corrected gap with the target
    contrast: Contrast | None = None
    classes: list[ClassScores] = []
    runs: list[Run] = Field(min_length=1)
    published: list[Published]


class Comparison(BaseModel):
    row: NonNegativeInt
    best: NonNegativeInt
    difference: FiniteFloat
    interval: Interval | None


class Trial(BaseModel):
    settings: dict[str, Any]
    metrics: dict[str, FiniteFloat]  # the metric, its `_std` over folds, and `smoothed`, which ranks trials


class Validation(BaseModel):
    """What a search found on folds of its training part. `scat cv` and `scat fit` print it."""

    metric: Metric
    score: FiniteFloat | None  # of the members together; None where nothing could be held out
    chance: FiniteFloat | None
    beats_chance: bool | None
    chosen: dict[str, Any]  # the settings of the heaviest member
    members: list[Member]
    candidates: list[Trial]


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
    png: Annotated[str, AfterValidator(_checked_png)] | None = None


class Scatter(BaseModel):
    target: list[FiniteFloat] = Field(min_length=1)
    prediction: list[FiniteFloat]
    site: list[str] = []

    @model_validator(mode="after")
    def _paired(self) -> Self:
        _require(len(self.target) == len(self.prediction), "targets and predictions differ in number")
        _require(len(self.site) in (0, len(self.target)), "targets and sites differ in number")
        return self


class Spectrum(BaseModel):
    wavelet: str
    eigenvalues: list[FiniteFloat]
    grid: list[FiniteFloat]
    responses: list[list[FiniteFloat]]

    @model_validator(mode="after")
    def _on_grid(self) -> Self:
        _require(set(map(len, self.responses)) == {len(self.grid)}, "the responses do not match the grid")
        return self


class RocCurve(BaseModel):
    name: str  # of the class
    false_positive_rate: list[FiniteFloat]
    true_positive_rate: list[FiniteFloat]

    @model_validator(mode="after")
    def _paired(self) -> Self:
        _require(len(self.false_positive_rate) == len(self.true_positive_rate), "the rates differ in number")
        return self


class Importance(BaseModel):
    name: str
    shift: FiniteFloat
    standard_error: FiniteFloat | None


class Details(BaseModel):
    """The data of one row's figures."""

    validation: list[Trial] = []
    confusion: Confusion | None = None
    roc: list[RocCurve] = []
    mistakes: list[Mistake] = []
    scatter: Scatter | None = None
    spectrum: Spectrum | None = None
    importance: list[Importance] = []  # the largest first


class DataSummary(BaseModel):
    samples: int
    fingerprint: str
    notes: list[str]
    target: str = "target"  # its name


class AnyResults(BaseModel):
    format_version: int = RESULTS_VERSION
    title: str
    data: DataSummary
    versions: dict[str, str]


class StudyResults(AnyResults):
    study: str
    measurements: list[Record]
    charts: list[Chart]


class EvaluationResults(AnyResults):
    metric: Metric  # the one that the search optimised, and that rows are compared by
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
        _require(all(self.metric in metrics for metrics in scored), f"a run lacks {self.metric}")
        _require(
            all({self.metric, "smoothed"} <= t.metrics.keys() for t in trials), "a trial lacks its score"
        )
        return self
