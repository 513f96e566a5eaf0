"""What every reader is asked for, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from scatcli.arrays import Array

Task: TypeAlias = Literal["classification", "regression"]
Measure: TypeAlias = Literal[
    "thickness", "area", "volume", "aseg", "thicknessstd", "meancurv", "gauscurv", "foldind", "curvind"
]
Scalar: TypeAlias = str | int | float | bool

SITE = "site"  # the heading under which a sample's site is written


def as_list(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


class Window(BaseModel):
    """How recordings are cut. Lengths are in samples."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    length: int = Field(strict=True, ge=2)
    step: int | None = Field(None, strict=True, ge=1)  # None is `length`
    together: Literal["recording", "stretch"] = "recording"  # what stays on one side of every split

    @model_validator(mode="before")
    @classmethod
    def _length_alone(cls, value: object) -> object:
        return value if isinstance(value, dict | cls) else {"length": value}


class DatasetSpec(BaseModel):
    """Where the samples are. Give `name` or `path`; the other keys describe a table."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    name: str | None = Field(None, description="A data set that `scat fetch` lists.")
    path: Path | list[Path] | None = Field(
        None, description="A folder of images, an array file, or tables to join on `id`."
    )
    kind: str | None = Field(None, description="The kind of data. Inferred where that is clear.")
    axes: str | None = Field(
        None, description="An array's axes: N samples, C channels, T time, and D, H and W for space."
    )
    pattern: str | None = Field(
        None, description="Fields in file names, as in `{label}_{subject}_{take}.wav`. See datasets.md."
    )
    window: Window | None = Field(
        None, description="Cut recordings, as in `{length: 128, step: 64}`. See signal-files.md."
    )
    sample_rate: float | None = Field(
        None, gt=0, le=1e9, description="In hertz. Files that state another rate are resampled to it."
    )
    task: Task | None = Field(None, description="Inferred from the target where that is clear.")
    id: str | list[str] | None = Field(None, description="The column, or columns, that name a row.")
    target: str | None = Field(None, description="The column to predict.")
    subject: str | None = Field(
        None, description="The column that names the subject. Default: the id, less any session suffix."
    )
    group: str | None = Field(None, description="The column that names the site, for `split.by: group`.")
    columns: str | list[str] | None = Field(
        None, description="Feature columns, as names or patterns. Default: the recognised regions."
    )
    measures: Measure | list[Measure] | None = Field(
        None, description="The FreeSurfer measures to use. Default: all that the tables hold."
    )
    covariates: str | list[str] | None = Field(
        None, description="Further features, of numbers or text, from any of the tables."
    )
    keep: str | list[str] | None = Field(None, description="Columns to copy into `predictions.csv`.")
    missing: list[Scalar] | Scalar | None = Field(None, description="Codes that mean a missing value.")
    train_where: dict[str, Scalar | list[Scalar]] | None = Field(
        None, description="Train only on rows with these values; other rows are only predicted."
    )

    @property
    def paths(self) -> list[Path]:
        return [self.path] if isinstance(self.path, Path) else list(self.path or [])


class Samples(ABC):
    """Samples that are read on demand, so that memory does not grow with their number."""

    holds_labels = False  # the files state their own labels, which are read later

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, rows: Array) -> Sequence[Array] | Array:
        """The samples at `rows`, with any channels last: an image is (H, W) or (H, W, C).

        Array-backed sources return one stacked array.
        """

    def file_keys(self) -> Array | None:
        """A hash of each sample's file, where that is cheaper than decoding it."""
        return None

    @property
    def feature_names(self) -> list[str] | None:
        """The names of a sample's values, where they have any."""
        return None


@dataclass(frozen=True)
class Table(Samples):
    values: Array  # (rows, columns) float64, NaN where missing
    columns: list[str]

    def __len__(self) -> int:
        return len(self.values)

    def read(self, rows: Array) -> Array:
        return self.values[rows]

    @property
    def feature_names(self) -> list[str]:
        return self.columns


@dataclass(frozen=True)
class Dataset:
    """Samples and what is known about each. Every array has one entry per sample."""

    samples: Samples
    ids: Array  # text
    targets: Array  # classes as text ("" if unlabelled), or float64 numbers (NaN if unlabelled)
    subjects: Array | None = None  # text; a subject never straddles a split
    groups: Array | None = None  # text; sites
    official_test: Array | None = None  # bool, where the source fixes a test part
    trainable: Array | None = None  # bool; False outside `train_where`
    notes: list[str] = field(default_factory=list)  # what was used, dropped or passed over, and why
    columns: dict[str, Array] = field(default_factory=dict)  # written beside each sample's prediction
    numbered: bool = False  # the subjects are only row numbers, which mean nothing in another file
    covariates: Array | None = None  # (samples, covariates) numbers
    target_name: str | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def task(self) -> Task:
        return "regression" if self.targets.dtype.kind == "f" else "classification"

    @property
    def sites(self) -> Array | None:
        """The groups or, where none are set, a column that is named as the site."""
        return self.columns.get(SITE) if self.groups is None else self.groups

    @property
    def labelled(self) -> Array:
        return ~np.isnan(self.targets) if self.task == "regression" else self.targets != ""
