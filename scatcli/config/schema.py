"""The whole config: a recipe, the data, and the protocol that scores it."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from scatcli.config.cluster import Cluster
from scatcli.config.recipe import Count, Recipe, Section, Wavelet, Whole, key
from scatcli.sources.dataset import DatasetSpec

Block: TypeAlias = dict[str, Any]  # dotted keys, each with a list of values or a single one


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
    by: Literal["random", "group"] = key("random", "`group` makes one run for each held-out `dataset.group`.")
    repeats: Count | None = key(None, "Default: 5, or 1 on a whole official training part.", le=10_000)
    folds: int = key(5, "Folds of the search, inside the training part.", strict=True, ge=2, le=10_000)
    search_rows: Count | None = key(
        None, "Search on at most so many rows. Default: all; 5,000 for kernel models."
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


class Config(Recipe):
    title: str | None = key(None, "A heading for listings and reports.")
    dataset: DatasetSpec
    split: Split = Split()
    search: Block | list[Block] | Literal["auto"] = key(
        {}, "Dotted keys, and the values that cross-validation chooses from; `auto` is the default search."
    )
    average: Count = key(1, "For numbers: average the predictions of this many best candidates.")
    sweep: Block | list[Block] = key({}, "Dotted keys and values; one result row for each combination.")
    published: list[Published] = key([], "Figures from elsewhere, shown beside the results.")
    cluster: Cluster = Cluster()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        transform = self.transform
        if isinstance(transform, Wavelet) and transform.rotation_invariant and transform.pooling == "grid":
            raise ValueError("transform.rotation_invariant needs transform.pooling: global")
        if self.augment.scales and self.needs_one_size:
            raise ValueError("augment.scales needs transform.pooling: global")
        if self.model.kind == "vnn" and transform.kind != "none":
            raise ValueError("model.kind: vnn reads the columns themselves, so it needs transform.kind: none")
        return self
