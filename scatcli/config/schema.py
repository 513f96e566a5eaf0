"""The keys beside the recipe: the data, and the protocol that scores the recipe on it."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from scatcli.config.cluster import Cluster
from scatcli.parameters import Count, Section, Whole, key
from scatcli.sources.dataset import DatasetSpec, Scalar, Task

Choices: TypeAlias = dict[str, Any]  # dotted keys, each with a list of values or a single one
Metric: TypeAlias = Literal["error_percent", "balanced_accuracy_percent", "auc", "mae"]

DEFAULT_METRIC: dict[str, Metric] = {"classification": "error_percent", "regression": "mae"}


def _count_if_whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value > 1 and value.is_integer() else value


Size: TypeAlias = Annotated[
    Count | Annotated[float, Field(strict=True, gt=0, le=1)], BeforeValidator(_count_if_whole)
]


class Split(Section):
    """Which samples train, and which test."""

    train_size: Size | None = key(None, "A count or a fraction. Default: the official training part, or 80%.")
    train_per_class: Count | None = key(None, "A count for each class, in place of `train_size`.")
    test_size: Size | None = key(None, "Draw the test part first. Rows in neither part serve as unlabelled.")
    by: Literal["random", "group", "folds"] = key(
        "random", "`group` holds out each `dataset.group` in turn, and `folds` each of `folds` equal parts."
    )
    repeats: Count | None = key(
        None, "Default: 5 random splits; otherwise 1, as on a whole official training part.", le=10_000
    )
    folds: int = key(5, "Folds of the search, inside the training part.", strict=True, ge=2, le=10_000)
    hold_out: bool = key(False, "Search on the first of those folds alone: one validation set.")
    search_rows: Count | None = key(
        None, "Search on at most so many rows. Default: all; 5,000 for kernel models."
    )
    link_similar: bool | None = key(
        None, "Keep near copies on one side of every split. Default: true, except for the public data sets."
    )
    seed: Whole = key(0, "Repeat r uses seed + r.")

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.train_size and self.train_per_class:
            raise ValueError("set train_size or train_per_class, not both")
        return self


class Published(Section):
    """Figures from elsewhere, shown beside the results."""

    label: str = key(..., "The column's heading.")
    metric: str = key("error_percent", "The metric that it compares with.")
    by: str | None = key(None, "The swept key that `values` is indexed by.")
    values: float | dict[int | float | str, float] = key(..., "One figure, or one for each value of `by`.")


class Contrast(Section):
    """Compares groups by the gap between the predicted and the true target."""

    by: str | None = key(None, "The column that names each sample's group.")
    adjust: str | list[str] | None = key(
        None, "Columns to adjust for. Default: the target, the site and `dataset.covariates`."
    )
    reference: Scalar | None = key(
        None, "The group that the others are compared with. Default: the controls."
    )

    @model_validator(mode="after")
    def _has_groups(self) -> Self:
        if self.by is None and (self.adjust is not None or self.reference is not None):
            raise ValueError("set by, the column that names the groups")
        return self


class Config(Section):
    title: str | None = key(None, "A heading for listings and reports.")
    dataset: DatasetSpec
    split: Split = Split()
    search: Choices | list[Choices] | Literal["auto"] = key(
        {},
        "Dotted keys, and the values that cross-validation chooses from. `auto` is the default search, "
        "and a list may hold it beside further blocks.",
    )
    metric: Metric | None = key(None, "What the search optimises. Default: `error_percent`, or `mae`.")
    average: Count | Literal["auto"] = key(
        1,
        "`auto` stacks the candidates, as the default search does. For numbers, a count averages the best.",
    )
    sweep: Choices | list[Choices] = key({}, "Dotted keys and values; one result row for each combination.")
    contrast: Contrast = Contrast()
    published: list[Published] = key([], "Figures from elsewhere, shown beside the results.")
    cluster: Cluster = Cluster()

    def metric_for(self, task: Task) -> Metric:
        return self.metric or DEFAULT_METRIC[task]
