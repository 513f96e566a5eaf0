"""How the test errors spread over targets and over sites."""

from itertools import product

import numpy as np

from scatcli.experiment.results.names import HEADINGS
from scatcli.experiment.results.schema import Scatter
from scatcli.report.block import Block
from scatcli.report.breakdown import UNDEFINED_NOTE, Site, sites_table
from scatcli.report.drawing import (
    BLUE,
    CHANCE,
    COLOURS,
    GREY,
    LIGHT_BLUE,
    RED,
    legend_above,
    list_axes,
    new_axes,
)
from scatcli.report.tables import shortened

_WORST_SHOWN = 60
_MARKERS = "o^sD"  # with the colours, these tell the sites apart


def scatter_block(scatter: Scatter, target: str) -> Block:
    truth, predictions = np.array(scatter.target), np.array(scatter.prediction)
    sites = sorted(set(scatter.site))
    if 1 < len(sites) <= len(COLOURS) * len(_MARKERS):
        figure, axes = new_axes(7.6, 5.4)
        points = []
        for site, (marker, colour) in zip(sites, product(_MARKERS, COLOURS), strict=False):
            own = np.array(scatter.site) == site
            points.append(
                axes.scatter(truth[own], predictions[own], 14, colour, marker=marker, alpha=0.7, linewidths=0)
            )
        names = [shortened(site or "unknown", 24) for site in sites]
        figure.legend(points, names, loc="outside right upper", title="site", fontsize=8, markerscale=1.5)
    else:
        figure, axes = new_axes(5.6, 5.4)
        axes.scatter(truth, predictions, 12, BLUE, alpha=0.5, linewidths=0)
    ends = np.array([min(truth.min(), predictions.min()), max(truth.max(), predictions.max())])
    axes.plot(ends, ends, "--", color=GREY, label="perfect prediction")
    if np.ptp(truth) > 0:
        slope, intercept = np.polyfit(truth, predictions, 1)
        axes.plot(ends, slope * ends + intercept, color=RED, label=f"least squares, slope {slope:.2f}")
    axes.set(xlabel=f"true {shortened(target)}", ylabel=f"predicted {shortened(target)}", aspect="equal")
    axes.grid()
    axes.legend(loc="upper left")
    caption = (
        f"{len(truth):,} samples, each averaged over the runs that tested it. A slope below 1 means that "
        "low targets are overestimated and high ones underestimated."
    )
    return Block("predictions", "Predicted against true", caption, figure)


def sites_block(sites: list[Site], overall: Site, metric: str, held_out: bool = True) -> Block:
    worst = sites[:_WORST_SHOWN]
    figure, (axes,) = list_axes([f"{site.name} (n = {site.tested:,})" for site in worst])
    scores, chances = (
        np.array([site.metrics.get(key) for site in worst], float) for key in (metric, f"chance_{metric}")
    )
    places = np.arange(len(worst))
    axes.barh(places, scores, color=LIGHT_BLUE, height=0.65, label="site")
    if not np.isnan(chances).all():
        axes.vlines(
            chances, places - 0.45, places + 0.45, "black", linewidth=2, label=f"{CHANCE} at that site"
        )
    if (value := overall.metrics[metric]) is not None:
        axes.axvline(value, color=RED, linestyle="--", label=overall.name)
    axes.set(xlabel=HEADINGS[metric], xlim=(0, None))
    legend_above(figure)
    table = sites_table([*sites, overall])
    how = "a model that never saw it" if held_out else "models that trained on other samples of it"
    caption = f"Each site is scored by {how}, and the worst comes first."
    if len(worst) < len(sites):
        caption += f" The figure has the {len(worst)} worst of {len(sites):,}."
    notes = []
    if "chance" in table.header:
        caption += (
            " A site's chance level is the score of always answering its own commonest class or median."
        )
        notes.append("Each chance level belongs to the column on its left.")
    if table.has_dashes:
        notes.append(UNDEFINED_NOTE)
    measured = [key for key in sites[0].metrics if not key.endswith("_std")]
    records = [
        {"site": site.name, "tested": site.tested} | {key: site.metrics.get(key) for key in measured}
        for site in sites
    ]
    title = "Scores by held-out site" if held_out else "Scores by site"
    return Block("sites", title, caption, figure, records, table, table_notes=notes, table_is_open=True)
