"""What pruning the tree of paths saves, and what it costs in error."""

import time
import timeit

import numpy as np

from scatcli.config.schema import DEFAULT_METRIC
from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.plan.splits import Parts
from scatcli.experiment.results.charts import Chart, Record, Series
from scatcli.experiment.results.names import HEADINGS, row_label
from scatcli.pipeline.pipeline import Pipeline
from scatcli.pipeline.step import Context
from scatcli.studies.findings import Findings
from scatcli.studies.samples import each_pipeline, encoded

THRESHOLD = "transform.prune"
_TIMINGS = 3  # the fastest counts: other work on the machine only ever adds time


def measure(experiment: Experiment) -> Findings:
    runs: dict[str, dict[float, list[tuple[float, int, float]]]] = {}
    for run, parts, pipeline in each_pipeline(experiment):
        transform = pipeline.recipe.transform.parameters()
        label = row_label(run.row.settings | {"transform.wavelet": transform["wavelet"]}, THRESHOLD)
        by_threshold = runs.setdefault(label, {})
        by_threshold.setdefault(transform["prune"] or 0.0, []).append(_pruned(experiment, pipeline, parts))
    heading = HEADINGS[DEFAULT_METRIC[experiment.task]]
    quantities = {
        "error": (heading, "Test error", "The model's penalty is searched again at each threshold."),
        "features": ("features", "Feature count", "Each split prunes by its own training rows."),
        "time": (
            "transform CPU ms",
            "Transform time",
            "For the training rows. A dropped path is never computed.",
        ),
    }
    headings = [name for name, _, _ in quantities.values()]
    measurements: list[Record] = [
        {"wavelet": label, "tau": tau} | dict(zip(headings, np.mean(values, axis=0).tolist(), strict=True))
        for label, by_threshold in runs.items()
        for tau, values in by_threshold.items()
    ]
    charts = [
        Chart(
            name=name,
            title=f"{title} against the threshold",
            caption=f"{caption} The bars are one standard deviation over splits.",
            x_label="pruning threshold τ",
            y_label=y_label,
            series=[
                Series.over_runs(label, list(by_threshold), np.array(list(by_threshold.values())).T[place])
                for label, by_threshold in runs.items()
            ],
        )
        for place, (name, (y_label, title, caption)) in enumerate(quantities.items())
    ]
    return Findings(measurements, charts)


def _pruned(experiment: Experiment, pipeline: Pipeline, parts: Parts) -> tuple[float, int, float]:
    """The test error, the number of features, and the CPU milliseconds that the transform takes."""
    training, test = (encoded(experiment, pipeline, rows) for rows in (parts.train, parts.test))
    seconds = min(
        timeit.Timer(lambda: pipeline.coefficients(training, Context()), timer=time.process_time).repeat(
            _TIMINGS, 1
        )
    )
    features = pipeline.features(test, Context())
    losses = pipeline.model.losses(pipeline.model.predict(features), experiment.dataset.targets[parts.test])
    return float(losses.mean()), features.shape[1], 1000 * seconds
