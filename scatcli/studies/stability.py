"""What a trained model loses when its covariance is estimated again, from fewer rows."""

from copy import copy

import numpy as np

from scatcli.arrays import Array
from scatcli.config.schema import DEFAULT_METRIC
from scatcli.errors import InputError
from scatcli.experiment.plan.experiment import Experiment, Run
from scatcli.experiment.plan.splits import Parts
from scatcli.experiment.results.charts import Chart, Series
from scatcli.experiment.results.names import HEADINGS, row_label
from scatcli.modalities.tables.scattering import CovarianceStep
from scatcli.pipeline.components import PrincipalComponents
from scatcli.pipeline.pipeline import Pipeline
from scatcli.pipeline.step import Context
from scatcli.studies.findings import Findings, ratio
from scatcli.studies.samples import each_pipeline, encoded

_PERCENTS = (5, 10, 20, 50, 100)
_TABULATED = 1
_DRAWS = 5  # of the rows, for each split and size


def measure(experiment: Experiment) -> Findings:
    by_method: dict[str, list[Array]] = {}
    for run, parts, pipeline in each_pipeline(experiment):
        label = row_label(run.row.settings | {"model.kind": pipeline.recipe.model_type.KIND})
        by_method.setdefault(label, []).append(_perturbed(experiment, run, parts, pipeline))
    heading, percent = HEADINGS[DEFAULT_METRIC[experiment.task]], _PERCENTS[_TABULATED]
    measurements, changes, drifts = [], [], []
    for label, runs in by_method.items():
        errors, drift = np.transpose(runs, (2, 0, 1))
        few, full = errors[:, _TABULATED].mean(), errors[:, -1].mean()
        measurements.append(
            {
                "model": label,
                f"{heading}, all rows": full,
                f"{heading}, {percent}% of rows": few,
                "change %": 100 * ratio(few - full, full) if full else None,
                "predictions move by": drift[:, _TABULATED].mean(),
            }
        )
        changes.append(Series.over_runs(label, _PERCENTS, errors - errors[:, -1:]))
        drifts.append(Series.over_runs(label, _PERCENTS, drift))
    x_label = "% of the training rows in the covariance"
    error = Chart(
        name="error",
        title="Test error with a re-estimated covariance",
        caption=(
            f"The regressor and the scaling stay frozen. Each split averages {_DRAWS} draws of the rows, and "
            "the bars are one standard deviation over splits. PCA's new axes take the signs of its old ones."
        ),
        x_label=x_label,
        y_label=f"rise in {heading}",
        log_x=True,
        series=changes,
    )
    movement = Chart(
        name="predictions",
        title="How far the predictions move",
        caption="The same error measure, taken against the model's own predictions with every row.",
        x_label=x_label,
        y_label=f"{heading} between predictions",
        log_x=True,
        series=drifts,
    )
    return Findings(measurements, [error, movement])


def _perturbed(experiment: Experiment, run: Run, parts: Parts, pipeline: Pipeline) -> Array:
    """(sizes, 2): the test error, and the distance from the unperturbed predictions."""
    # A model with a covariance of its own takes it from labelled rows only.
    pool = parts.train if "transform" not in pipeline.steps else np.r_[parts.train, parts.unlabelled]
    fitting, test = (encoded(experiment, pipeline, rows) for rows in (pool, parts.test))

    def predict(pipeline: Pipeline) -> Array:
        return pipeline.model.predict(pipeline.features(test.copy(), Context()))

    references = np.array([experiment.dataset.targets[parts.test], predict(pipeline)])
    random, losses = np.random.default_rng(run.seed), []
    for percent in _PERCENTS[:-1]:
        count = max(round(len(pool) * percent / 100), 2)
        draws = [random.choice(fitting, count, replace=False) for _ in range(_DRAWS)]
        predictions = np.array([predict(reestimated(pipeline, rows)) for rows in draws])
        losses.append(pipeline.model.losses(predictions[:, None], references).mean(axis=(0, 2)))
    return np.array([*losses, pipeline.model.losses(references[1], references).mean(axis=1)])


def reestimated(pipeline: Pipeline, rows: Array) -> Pipeline:
    """A copy whose covariance comes from `rows`, with all else as it was learned."""
    other, transform = copy(pipeline), pipeline.steps.get("transform")
    filled = pipeline.steps["columns"].transform(rows, Context())
    if isinstance(transform, CovarianceStep):
        step = copy(transform)
        step.scattering = transform.scattering.reestimate(filled)
        other.steps = pipeline.steps | {"transform": step}
    elif isinstance(transform, PrincipalComponents):
        other.steps = pipeline.steps | {"transform": _new_axes(transform, filled)}
    elif hasattr(pipeline.model, "estimate_covariance"):
        other.model = network = copy(pipeline.model)
        network.estimate_covariance(pipeline.features(rows, Context()))
    else:
        raise InputError(
            "transform.kind: none with this model has no covariance to estimate again: remove that row"
        )
    return other


def _new_axes(old: PrincipalComponents, rows: Array) -> PrincipalComponents:
    found, new = PrincipalComponents(len(old.axes_)).fit(rows, Context()).axes_, copy(old)
    # An eigenvector's sign is arbitrary. Left to chance, it would make PCA look far worse than it is.
    agreement = np.einsum("ij,ij->i", found, old.axes_[: len(found)])
    new.axes_ = np.zeros_like(old.axes_)  # few rows span fewer axes
    new.axes_[: len(found)] = found * np.where(agreement < 0, -1, 1)[:, None]
    return new
