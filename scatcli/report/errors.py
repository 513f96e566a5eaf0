"""How the test errors spread over targets and over sites."""

from typing import Any

import numpy as np

from scatcli.experiment.results.names import HEADINGS
from scatcli.report.block import Block
from scatcli.report.drawing import BLUE, GREY, RED, list_axes, new_axes

_WORST_SHOWN = 60


def scatter_block(scatter: dict[str, list[float]]) -> Block:
    truth, predictions = np.array(scatter["target"]), np.array(scatter["prediction"])
    figure, axes = new_axes(5.6, 5.4)
    axes.scatter(truth, predictions, 12, BLUE, alpha=0.5, linewidths=0)
    ends = np.array([min(truth.min(), predictions.min()), max(truth.max(), predictions.max())])
    axes.plot(ends, ends, "--", color=GREY, label="perfect prediction")
    if np.ptp(truth) > 0:
        slope, intercept = np.polyfit(truth, predictions, 1)
        axes.plot(ends, slope * ends + intercept, color=RED, label=f"least squares, slope {slope:.2f}")
    axes.set(xlabel="true target", ylabel="predicted target", aspect="equal")
    axes.grid()
    axes.legend(loc="upper left")
    caption = (
        f"{len(truth):,} samples, each averaged over the runs that tested it. A slope below 1 means that "
        "low targets are overestimated and high ones underestimated."
    )
    return Block("predictions", "Predicted against true", caption, figure)


def sites_block(row: dict[str, Any], metric: str) -> Block:
    runs = sorted(row["runs"], key=lambda run: -run["metrics"][metric])
    worst = runs[:_WORST_SHOWN]
    figure, (axes,) = list_axes([f"{run['group']} (n = {run['test_count']:,})" for run in worst])
    axes.barh(range(len(worst)), [run["metrics"][metric] for run in worst], color=BLUE, height=0.65)
    axes.axvline(row["metrics"][metric], color=GREY, linestyle="--")
    axes.set(xlabel=HEADINGS[metric], xlim=(0, None))
    records = [{"site": run["group"], "tested": run["test_count"]} | run["metrics"] for run in runs]
    pooled = np.average([run["metrics"][metric] for run in runs], weights=[run["test_count"] for run in runs])
    caption = (
        "Each site is scored by a model that never saw it, worst first. The dashed line is the mean over "
        f"sites, {row['metrics'][metric]:.2f}; over samples it is {pooled:.2f}."
    )
    return Block("sites", "Errors by held-out site", caption, figure, records)
