"""How well each class's affine space fits its own held-out samples, and those of other classes."""

from typing import cast

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.features.store import split_by_size
from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.results.charts import Chart, Series
from scatcli.experiment.run.learner import Learner
from scatcli.models.affine import AffineClassifier
from scatcli.models.linalg import squared_norms
from scatcli.pipeline.pipeline import Pipeline
from scatcli.pipeline.step import Context
from scatcli.studies.findings import Findings, ratio
from scatcli.studies.samples import encoded

_TRAINING_ROWS = 5_000  # unless the split names a size
_PAPER_CLASSES = ("1", "4")
_TABULATED_DIMENSION = 10


def measure(experiment: Experiment) -> Findings:
    run = experiment.first_run()
    parts, split = run.parts(needs_test=True), run.row.config.split
    if not (split.train_size or split.train_per_class):
        parts = run.splitter.thinned(parts, _TRAINING_ROWS, run.seed)
    # Every dimension is measured, so the penalty that would choose one does not matter.
    learner = Learner(experiment.store, experiment.dataset)
    pipeline, _ = learner.fit(run.row.candidates[0].recipe, {"beta": 0.0}, parts)
    residuals, energies = _residuals(experiment, pipeline, parts.test)
    truth = experiment.dataset.targets[parts.test]
    curves = {
        str(name): [
            ratio(residuals[:, members, place].sum(axis=1), energies[members].sum())
            for members in (truth == name, truth != name)
        ]
        for place, name in enumerate(pipeline.model.classes_)
        if name in truth
    }
    k = min(_TABULATED_DIMENSION, len(residuals) - 1)
    measurements = [
        {"class": name, "dimension": k, "In": inner[k], "Out": outer[k], "In / Out": ratio(inner, outer)[k]}
        for name, (inner, outer) in curves.items()
    ]
    dimensions, series = np.arange(len(residuals)), []
    for name in sorted(curves, key=lambda name: name not in _PAPER_CLASSES)[:2]:
        inner, outer = curves[name]
        series.append(Series.of(f"In({name})", dimensions, inner))
        series.append(Series.of(f"Out({name})", dimensions, outer, dashed=True, colour_of=f"In({name})"))
    chart = Chart(
        name="errors",
        title="Approximation error by dimension",
        caption=(
            "The share of energy that a class's affine space misses, in that class (In) and in all the "
            f"others (Out). The spaces come from {len(parts.train):,} training images, and the errors from "
            f"{len(parts.test):,} test images."
        ),
        x_label="dimension k",
        y_label="relative squared error",
        log_y=True,
        series=series,
    )
    return Findings(measurements, [chart])


def _residuals(experiment: Experiment, pipeline: Pipeline, rows: Array) -> tuple[Array, Array]:
    """(dimensions, rows, classes) squared distances, and each row's squared norm."""
    store, model = experiment.store, cast(AffineClassifier, pipeline.model)
    residuals, energies = [], []
    for block in split_by_size(rows, store.width(store.encoding(pipeline.recipe).encoders())):
        features = pipeline.features(encoded(experiment, pipeline, block), Context())
        residuals.append(model.residuals(features).clip(0))
        energies.append(squared_norms(features))
    return np.concatenate(residuals, axis=1), np.concatenate(energies).astype(np.float64)
