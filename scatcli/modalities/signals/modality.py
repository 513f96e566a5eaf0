"""Signals, as the engine sees them."""

from pathlib import Path
from typing import Any, cast

import numpy as np

from scatcli.arrays import Array
from scatcli.config.schema import Choices
from scatcli.errors import InputError
from scatcli.modalities.base import Data, InputSpec, Modality, PredictOptions
from scatcli.modalities.encoder import Encoding, SampleShape
from scatcli.modalities.signals import defaults, new_signals, public, reader, recognition
from scatcli.modalities.signals.encoder import signal_encoding
from scatcli.modalities.signals.haar import haar_labels
from scatcli.modalities.signals.pooling import column_names
from scatcli.modalities.signals.preview import waveform_and_scalogram
from scatcli.modalities.signals.recipe import SignalRecipe
from scatcli.modalities.signals.recordings import Signals, other_channels
from scatcli.modalities.signals.sketch import sketch_signals, sketch_windows
from scatcli.modalities.signals.steps import AcrossChannels, Ranks
from scatcli.modalities.survey import Survey
from scatcli.pipeline.pipeline import Pipeline
from scatcli.pipeline.step import Step
from scatcli.sources.dataset import Dataset, DatasetSpec, Task

MAX_COEFFICIENTS = 2**30  # of one signal, before they are pooled


class SignalModality(Modality[SignalRecipe]):
    name = "signals"
    recipe_type = SignalRecipe
    HOW_TO_LABEL = (
        "put the recordings in one folder a class, list them with labels in a CSV, "
        "set dataset.pattern to read their names, or set dataset.target to a column of theirs"
    )

    def recognises(self, spec: DatasetSpec) -> bool:
        return recognition.recognises(spec)

    def read(self, spec: DatasetSpec, data_dir: Path) -> Dataset:
        return public.read(spec.name, spec, data_dir) if spec.name else reader.read(spec)

    def read_new(
        self, paths: list[Path], input_spec: InputSpec, task: Task, options: PredictOptions
    ) -> Dataset:
        return reader.read_new(paths, new_signals.form_of_model(input_spec), input_spec["axes"])

    def survey(self, dataset: Dataset, cached: bool = True) -> Survey:
        survey = super().survey(dataset, cached)
        if "recording" not in dataset.columns:
            return survey
        return Survey(survey.keys, survey.shapes, lambda: sketch_windows(dataset))

    def shape_of(self, sample: Array) -> SampleShape:
        return sample.shape[::-1]

    def sketch(self, stack: Array) -> Array:
        return sketch_signals(stack)

    def default_search(self, base: SignalRecipe, chosen: set[str], data: Data, task: Task) -> list[Choices]:
        return defaults.default_search(base, chosen, data, cast(Signals, data.dataset).form, task)

    def settings_to_run(self, recipe: SignalRecipe, data: Data, notes: list[str]) -> dict[str, Any]:
        lengths = data.survey.shapes[:, 1]
        if not recipe.needs_one_length or recipe.preprocess.length or np.ptp(lengths) == 0:
            return {}
        length = int(np.median(lengths))
        notes.append(
            f"With unpooled frames, signals are stretched to {length:,} samples (preprocess.length)."
        )
        return {"preprocess.length": length}

    def check(self, recipe: SignalRecipe, data: Data) -> None:
        shapes = data.survey.shapes
        channels = int(np.bincount(shapes[:, 0]).argmax())
        for (found, _), first, _ in data.survey.distinct_shapes:
            if found != channels:
                raise other_channels(data.dataset.ids[first], found, channels)
        if recipe.transform.kind == "covariance" and channels < 2:
            raise InputError("transform.kind: covariance works across channels, and these signals have one")
        held = signal_encoding(recipe, "cpu").encoders()[0].held_values(shapes)
        if held.max() > MAX_COEFFICIENTS:
            raise InputError(
                f"{data.dataset.ids[held.argmax()]} would have {int(held.max()):,} coefficients and the "
                f"limit is {MAX_COEFFICIENTS:,}: cut it with dataset.window, or raise transform.T"
            )

    def encoding(self, recipe: SignalRecipe, input_spec: InputSpec, device: str) -> Encoding:
        return signal_encoding(recipe, device)

    def steps(self, recipe: SignalRecipe) -> dict[str, Step]:
        transform: Any = recipe.transform
        is_across = transform.kind == "covariance"
        steps = {"transform": AcrossChannels(transform.parameters())} if is_across else {}
        ranks: dict[str, Step] = {"ranks": Ranks()} if recipe.pool.scale == "rank" else {}
        return {**steps, **ranks, **super().steps(recipe)}

    def input_spec(self, data: Data, rows: Array, spec: DatasetSpec, automatic: bool) -> InputSpec:
        lengths = data.survey.shapes[rows, 1]
        return new_signals.saved_form(cast(Signals, data.dataset).form) | {
            "channels": int(data.survey.shapes[0, 0]),
            "axes": getattr(data.dataset.samples, "axes", spec.axes),
            "lengths": [int(lengths.min()), int(lengths.max())],
        }

    def measure_inputs(self, data: Data, rows: Array) -> InputSpec:
        return {"sizes": new_signals.size_range(data.dataset.samples, rows)}

    def conform(
        self, data: Data, recipes: list[SignalRecipe], input_spec: InputSpec, options: PredictOptions
    ) -> Data:
        signals = data.dataset
        if isinstance(signals, Signals):
            signals = new_signals.converted(signals, new_signals.form_of_model(input_spec))
        if signals is not data.dataset:
            data = Data(signals, self.survey(signals, cached=False))
        new_signals.check_shapes(data, recipes, input_spec)
        new_signals.check_scale(data, recipes, input_spec)
        return data

    def axis_labels(self, pipeline: Pipeline, input_spec: InputSpec) -> dict[str, Array]:
        recipe = cast(SignalRecipe, pipeline.recipe)
        if isinstance(step := pipeline.steps.get("transform"), AcrossChannels):
            return {"paths": step.scattering.paths_}
        if step is not None:
            return {"paths": np.zeros((1, 0), int)}
        labels = _path_labels(recipe, input_spec["rate"])
        count, channels, differences = (
            len(labels["paths"]),
            input_spec["channels"],
            recipe.preprocess.differences,
        )
        labels = {name: np.concatenate([each] * channels * len(differences)) for name, each in labels.items()}
        labels["channels"] = np.tile(np.repeat(np.arange(channels), count), len(differences))
        labels["differences"] = np.repeat(differences, channels * count)
        if input_spec["rate"]:
            labels["sample_rate"] = np.array(input_spec["rate"])
        if input_spec["columns"]:
            labels["columns"] = np.array(input_spec["columns"])
        if recipe.pool.statistic != "none":
            labels["statistics"] = np.array(column_names(recipe.pool))
        return labels

    def preview(self, dataset: Dataset, row: int) -> bytes:
        return waveform_and_scalogram(dataset.samples.read(np.array([row]))[0])


def _path_labels(recipe: SignalRecipe, rate: float | None) -> dict[str, Array]:
    """Those of one channel."""
    if recipe.wavelet is None:
        return {"paths": haar_labels(recipe.haar) if recipe.haar else np.zeros((1, 0), int)}
    from scatcli.transforms.wavelet1d.estimator import WaveletScattering1D

    transform: Any = recipe.transform
    scattering = WaveletScattering1D(**transform.parameters(), sample_rate=rate)
    labels = {"paths": scattering.paths, "frequencies": scattering.frequencies}
    return labels | ({"phases": scattering.path_phases} if scattering.phases else {})


MODALITY = SignalModality()
