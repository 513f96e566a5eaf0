"""What the engine asks of a kind of data. A modality answers it, and the engine knows nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np

from scatcli.arrays import Array
from scatcli.config.keys import Tree
from scatcli.config.recipe import Principal, Recipe
from scatcli.config.schema import Choices
from scatcli.modalities.encoder import Encoding, SampleShape
from scatcli.modalities.survey import Survey, survey_samples
from scatcli.modalities.tiled import Tiled
from scatcli.pipeline.components import PrincipalComponents
from scatcli.pipeline.pipeline import Pipeline
from scatcli.pipeline.predictor import Predictor
from scatcli.pipeline.step import Step
from scatcli.sources.dataset import Dataset, DatasetSpec, Task

OwnRecipe = TypeVar("OwnRecipe", bound=Recipe)
InputSpec: TypeAlias = dict[str, Any]  # what a model's samples are like, as JSON values and arrays


@dataclass(frozen=True)
class Data:
    """A data set that has been read and surveyed."""

    dataset: Dataset
    survey: Survey


@dataclass(frozen=True)
class PredictOptions:
    """The options of `scat predict` that say how to read its inputs."""

    target: str | None = None  # the column with the true values
    keep: tuple[str, ...] = ()  # columns to carry into the output
    resize: bool = False  # the samples show what the training samples did, at another resolution
    extrapolate: bool = False  # values far outside the training range are right, and not in another unit
    tile: tuple[int, int] | None = None  # each sample is predicted in tiles of this size


class Modality(ABC, Generic[OwnRecipe]):
    """One kind of data. Only the abstract methods must be written; the others have plain defaults."""

    name: str  # the value of `dataset.kind`
    recipe_type: type[OwnRecipe]
    USUAL_TASK: ClassVar[Task] = "classification"
    HOW_TO_LABEL: ClassVar[str] = "put the files in one folder a class, or list them with labels in a CSV"
    PREDICT_OPTIONS: ClassVar[tuple[str, ...]] = ()  # those that `read_new` or `conform` honours
    # False where two samples can be equal by chance, so that their labels may differ.
    COPIES_SHARE_LABELS: ClassVar[bool] = True
    # False where a sample's sketch depends on the other samples, and so means nothing in another data set.
    SKETCHES_ARE_PORTABLE: ClassVar[bool] = True

    # Reading

    @abstractmethod
    def recognises(self, spec: DatasetSpec) -> bool:
        """Whether the existing paths of `spec` look like this kind of data. It must be quick."""

    @abstractmethod
    def read(self, spec: DatasetSpec, data_dir: Path) -> Dataset:
        """The samples and their labels. A named data set is first fetched into `data_dir`."""

    @abstractmethod
    def read_new(
        self, paths: list[Path], input_spec: InputSpec, task: Task, options: PredictOptions
    ) -> Dataset:
        """Samples for a saved model to predict."""

    def read_to_score(
        self, spec: DatasetSpec, data_dir: Path, input_spec: InputSpec, task: Task, options: PredictOptions
    ) -> Dataset:
        """What `read` gives, for a saved model to be scored on."""
        return self.read(spec, data_dir)

    def write_sample(self, sample: Array, stem: Path) -> Path:
        """Save one sample from memory, as a file that the readers take."""
        np.save(path := stem.with_suffix(".npy"), sample, allow_pickle=False)
        return path

    def survey(self, dataset: Dataset, cached: bool = True) -> Survey:
        return survey_samples(dataset.samples, self, cached)

    def shape_of(self, sample: Array) -> SampleShape:
        """The channels and the axes of a sample, as the reader gives it."""
        return sample.shape

    def sketch(self, stack: Array) -> Array | None:
        """(n, views, values) int8, close in some view for near copies. With None, only exact copies link."""
        return None

    # Choosing recipes

    def settings_from_data(self, tree: Tree, data: Data, automatic: bool, notes: list[str]) -> dict[str, Any]:
        """Dotted keys that every candidate gets. `automatic` says that the default search applies."""
        return {}

    def default_search(self, base: OwnRecipe, chosen: set[str], data: Data, task: Task) -> list[Choices]:
        """The candidates where the config has no search.

        `base` holds what the user set, and `chosen` names those dotted keys, which the engine then keeps.
        """
        return [{}]

    def settings_to_run(self, recipe: OwnRecipe, data: Data, notes: list[str]) -> dict[str, Any]:
        """Dotted keys without which the recipe cannot take these samples."""
        return {}

    def check(self, recipe: OwnRecipe, data: Data) -> None:
        """Raise InputError if the recipe cannot take these samples."""
        return

    # Learning and predicting

    @abstractmethod
    def encoding(self, recipe: OwnRecipe, input_spec: InputSpec, device: str) -> Encoding: ...

    def steps(self, recipe: OwnRecipe) -> dict[str, Step]:
        """The fitted steps that turn an encoder's output into coefficients, by name and in order."""
        if isinstance(recipe.transform, Principal):
            return {"transform": PrincipalComponents(recipe.transform.components)}
        return {}

    def pipeline(self, recipe: OwnRecipe, task: Task, device: str, weights: Array | None = None) -> Pipeline:
        return Pipeline(recipe, self.steps(recipe), task, device, weights)

    def input_spec(self, data: Data, rows: Array, spec: DatasetSpec, automatic: bool) -> InputSpec:
        """What a model that learns from `rows` must remember of its inputs.

        What `encoding` reads may not depend on the rows. `automatic` says that the default search applies.
        """
        return {}

    def measure_inputs(self, data: Data, rows: Array) -> InputSpec:
        """Further entries of the input spec that cost a pass over the samples. Only saved models get them."""
        return {}

    def conform(
        self, data: Data, recipes: list[OwnRecipe], input_spec: InputSpec, options: PredictOptions
    ) -> Data:
        """New samples in the form that a saved model takes, or an InputError that says why they are not."""
        return data

    def cut(
        self, dataset: Dataset, recipes: list[OwnRecipe], input_spec: InputSpec, options: PredictOptions
    ) -> Iterator[Tiled]:
        """Each new sample as checked tiles, in place of `conform`. Needed if `tile` is an option."""
        raise NotImplementedError

    # Showing

    def axis_labels(self, pipeline: Pipeline, input_spec: InputSpec) -> dict[str, Array]:
        """What the axes of exported coefficients stand for, such as `paths`."""
        return {}

    def importance(
        self, predictor: Predictor, dataset: Dataset, rows: Array, scores: Array, budget: int
    ) -> dict[str, float]:
        """How far each feature moves the `scores` of held-out `rows`, from about `budget` predictions."""
        return {}

    def preview(self, dataset: Dataset, row: int) -> bytes | None:
        """A small PNG of one sample, for the report's worst mistakes."""
        return None
