"""Tables, as the engine sees them. The readers are imported where they are used, as they load pandas."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from scatcli.arrays import Array
from scatcli.config.schema import Choices
from scatcli.modalities.base import Data, InputSpec, Modality, PredictOptions
from scatcli.modalities.encoder import Batch, Encoder, Encoding, SampleShape
from scatcli.modalities.survey import Survey
from scatcli.modalities.tables import defaults
from scatcli.modalities.tables.columns import Columns, Unskew
from scatcli.modalities.tables.identity import row_keys
from scatcli.modalities.tables.recipe import TableRecipe
from scatcli.modalities.tables.scattering import CovarianceStep
from scatcli.modalities.tables.sketch import sketch_rows
from scatcli.pipeline.pipeline import Pipeline
from scatcli.pipeline.predictor import Predictor
from scatcli.pipeline.step import Step
from scatcli.sources.dataset import Dataset, DatasetSpec, Table, Task


@dataclass(frozen=True)
class RawValues(Encoder):
    """A table's transform is fitted, so it is a step, and the encoder has nothing to do."""

    IS_CACHED = False
    ITEM_BYTES = 8

    @property
    def settings(self) -> dict[str, Any]:
        return {}

    def output_shape(self, shape: SampleShape) -> tuple[int, ...]:
        return shape

    def __call__(self, batch: Batch) -> Array:
        return batch.stacks[0].copy()


class Tables(Modality[TableRecipe]):
    name = "tables"
    recipe_type = TableRecipe
    USUAL_TASK = "regression"
    HOW_TO_LABEL = "name the column to predict, as in --set dataset.target=age"
    PREDICT_OPTIONS = ("target", "keep", "extrapolate")
    COPIES_SHARE_LABELS = False
    SKETCHES_ARE_PORTABLE = False

    def recognises(self, spec: DatasetSpec) -> bool:
        from scatcli.modalities.tables import reader

        return reader.recognises(spec)

    def read(self, spec: DatasetSpec, data_dir: Path) -> Dataset:
        from scatcli.modalities.tables import reader

        return reader.read_tables(reader.fetched(spec, data_dir))

    def read_to_score(
        self, spec: DatasetSpec, data_dir: Path, input_spec: InputSpec, task: Task, options: PredictOptions
    ) -> Dataset:
        from scatcli.modalities.tables import new_rows, reader

        return new_rows.read_to_score(reader.fetched(spec, data_dir), input_spec, task, options)

    def read_new(
        self, paths: list[Path], input_spec: InputSpec, task: Task, options: PredictOptions
    ) -> Dataset:
        from scatcli.modalities.tables import new_rows

        return new_rows.read_new(paths, input_spec, task, options)

    def survey(self, dataset: Dataset, cached: bool = True) -> Survey:
        values = cast(Table, dataset.samples).values
        keys = row_keys(values, dataset.ids if dataset.subjects is None else dataset.subjects)
        return Survey(keys, np.full((len(values), 1), values.shape[1]), lambda: sketch_rows(values))

    def default_search(self, base: TableRecipe, chosen: set[str], data: Data, task: Task) -> list[Choices]:
        return defaults.default_search(base, chosen, data.dataset, int(data.survey.shapes[0, 0]))

    def encoding(self, recipe: TableRecipe, input_spec: InputSpec, device: str) -> Encoding:
        return Encoding.of(RawValues())

    def steps(self, recipe: TableRecipe) -> dict[str, Step]:
        transform: Any = recipe.transform
        steps: dict[str, Step] = {"unskew": Unskew()} if recipe.unskew else {}
        # Covariance scattering keeps its own scaling, which stays frozen if the covariance changes.
        scatters = transform.kind == "covariance"
        steps["columns"] = Columns(transform.standardize and not scatters, spare_flags=recipe.unskew)
        if scatters:
            return steps | {"transform": CovarianceStep(transform.parameters())}
        return steps | super().steps(recipe)

    def input_spec(self, data: Data, rows: Array, spec: DatasetSpec, automatic: bool) -> InputSpec:
        from scatcli.modalities.tables import new_rows

        return new_rows.input_spec(data.dataset, rows, spec)

    def importance(
        self, predictor: Predictor, dataset: Dataset, rows: Array, scores: Array, budget: int
    ) -> dict[str, float]:
        from scatcli.modalities.tables.categories import TableWithText
        from scatcli.modalities.tables.importance import importance

        return importance(predictor, cast(TableWithText, dataset.samples), rows, scores, budget)

    def axis_labels(self, pipeline: Pipeline, input_spec: InputSpec) -> dict[str, Array]:
        step = pipeline.steps.get("transform")
        paths = step.scattering.paths_ if isinstance(step, CovarianceStep) else np.zeros((1, 0), int)
        return {"paths": paths, "columns": np.array(input_spec["columns"])}


MODALITY = Tables()
