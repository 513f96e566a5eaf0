"""A trained model: the whole pipeline, what it was trained on, and its file."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scatcli import __version__
from scatcli.arrays import Array
from scatcli.config.recipe import Recipe
from scatcli.experiment.identity import subject_keys
from scatcli.sources.dataset import Dataset, Task
from scatcli.store.documents import load_document, save_document

if TYPE_CHECKING:
    from scatcli.experiment.pipeline import Pipeline

FORMAT, FORMAT_VERSION = "scat model", 1


@dataclass
class Predictor:
    task: Task
    pipelines: list["Pipeline"]  # their predictions are averaged
    chosen: dict[str, Any]
    sample_keys: Array
    subject_keys: Array
    image_shapes: list[list[int] | None]  # that each pipeline insists on, once images are resized
    columns: list[str] | None = None  # None for images
    table_keys: dict[str, Any] | None = None  # how the training tables were read
    gap_bias: list[float] | None = None  # slope and intercept of the out-of-fold error against the target

    @property
    def classes(self) -> list[str]:
        return self.pipelines[0].model.classes_.tolist() if self.task == "classification" else []

    def has_seen(self, dataset: Dataset, keys: Array) -> Array:
        """A mask of the samples that were learned from, or whose subjects were."""
        seen = np.isin(keys, self.sample_keys)
        if len(subjects := subject_keys(dataset, np.arange(len(dataset)))):
            seen |= np.isin(subjects, self.subject_keys)
        return seen

    def scores(self, inputs: Iterable[Array]) -> Array:
        """(n, classes) or (n, 1), from each pipeline's input."""
        pairs = zip(self.pipelines, inputs, strict=True)
        return np.mean([pipeline.model.scores(pipeline.features(X)) for pipeline, X in pairs], axis=0)

    def decide(self, scores: Array) -> Array:
        return self.pipelines[0].model.decide(scores)

    def save(self, path: Path) -> None:
        tree = {field.name: getattr(self, field.name) for field in fields(self)}
        tree["pipelines"] = [
            {"recipe": part.recipe.recipe_keys(), "state": part.state()} for part in self.pipelines
        ]
        save_document(path, FORMAT, FORMAT_VERSION, {"scatcli": __version__, "predictor": tree})

    @classmethod
    def load(cls, path: Path, device: str = "cpu") -> "Predictor":
        from scatcli.experiment.pipeline import Pipeline  # loads scikit-learn

        tree = load_document(path, FORMAT, FORMAT_VERSION)["predictor"]
        pipelines, is_table = [], tree["columns"] is not None
        for saved in tree["pipelines"]:
            pipelines.append(Pipeline(Recipe.model_validate(saved["recipe"]), tree["task"], is_table, device))
            pipelines[-1].restore(saved["state"])
        return cls(**tree | {"pipelines": pipelines})
