"""Line charts: the studies', and the wavelets on the spectrum."""

import re
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from scatcli.arrays import Array
from scatcli.experiment.results.charts import Chart, Series
from scatcli.experiment.results.schema import Spectrum
from scatcli.report.block import Block
from scatcli.report.drawing import CHANCE, CHANCE_STYLE, COLOURS, new_axes
from scatcli.report.tables import shortened

_MARKERS = "osD^v<>P"
_MOST_MARKED = 12  # points in a series
_MOST_IN_LEGEND = 24
_LEAST_TICK_GAP = 0.05  # of the axis


def chart_block(chart: Chart) -> Block:
    records = [
        {"series": series.label, chart.x_label: x, chart.y_label: y}
        | ({"standard deviation": series.spread[place]} if series.spread else {})
        for series in chart.series
        for place, (x, y) in enumerate(zip(series.x, series.y, strict=True))
    ]
    return Block(chart.name, chart.title, chart.caption, _draw(chart)[0], records)


def _draw(chart: Chart) -> tuple[Figure, Any]:
    figure, axes = new_axes(8.6)
    numbers: dict[str, int] = {}
    handles = []
    for series in chart.series:
        number = numbers.setdefault(series.colour_of or series.label, len(numbers))
        style = {
            "color": COLOURS[number % len(COLOURS)],
            "marker": _MARKERS[(number + number // len(COLOURS)) % len(_MARKERS)]
            if len(series.x) <= _MOST_MARKED
            else "",
            "linestyle": "--" if series.dashed else "-",
            "markerfacecolor": "white" if series.dashed else None,
        }
        if series.label == CHANCE:
            style |= CHANCE_STYLE
        handles += axes.plot(series.x, series.y, markersize=4.5, linewidth=1.5, **style)
        if series.spread:
            spread = np.array(series.spread, float)
            axes.errorbar(
                series.x, series.y, spread, fmt="none", ecolor=style["color"], alpha=0.45, capsize=2
            )
    xs = np.unique([x for series in chart.series for x in series.x])
    ys = np.array([y for series in chart.series for y in series.y])
    if chart.log_x and (xs > 0).any():
        _logarithmic(axes.set_xscale, axes.xaxis, xs)
    if chart.log_y and (ys > 0).any():
        _logarithmic(axes.set_yscale, axes.yaxis, ys)
    if len(xs) <= _MOST_MARKED and (chart.log_x or (xs == xs.round()).all()):
        axes.set_xticks(xs, _tick_labels(xs, chart.log_x))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid()
    labels = [shortened(series.label) for series in chart.series[:_MOST_IN_LEGEND]]
    figure.legend(handles[:_MOST_IN_LEGEND], labels, loc="outside right upper", fontsize=9)
    return figure, axes


def _tick_labels(xs: Array, is_logarithmic: bool) -> list[str]:
    """A tick that is too near the last labelled one stays bare."""
    places = np.log(xs) if is_logarithmic and xs[0] > 0 else xs
    labels, last = [], -np.inf
    for x, place in zip(xs, places, strict=True):
        if place - last < _LEAST_TICK_GAP * np.ptp(places):
            labels.append("")
        else:
            labels.append(f"{x / 1000:g}k" if x >= 1000 and not x % 1000 else f"{x:,g}")
            last = place
    return labels


def _logarithmic(set_scale: Any, axis: Any, values: Any) -> None:
    set_scale("log", nonpositive="mask")
    positive = values[values > 0]
    if positive.max() < 100 * positive.min():
        steps = (1, 2, 5) if positive.max() > 5 * positive.min() else range(1, 10)
        axis.set_major_locator(ticker.LogLocator(subs=list(steps)))
    # The default labels are typeset as mathematics, which is turned off.
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
    axis.set_minor_locator(ticker.NullLocator())


def spectrum_block(spectrum: Spectrum) -> Block:
    family = spectrum.wavelet
    chart = Chart(
        name=f"spectrum-{re.sub('[^a-z0-9]', '-', family.lower())[:30]}",
        title=f"The {family} wavelets on the spectrum",
        caption=(
            "The ticks below are the eigenvalues of the first split's covariance operator. The axis is "
            "stretched at both ends, where they crowd. A filter that covers no tick gives no features."
        ),
        x_label="eigenvalue",
        y_label="gain",
        series=[Series.of(f"filter {j}", spectrum.grid, gains) for j, gains in enumerate(spectrum.responses)],
    )
    figure, axes = _draw(chart)
    top = max(spectrum.grid) or 1.0
    scale = (lambda x: np.arcsin(np.sqrt(np.clip(x / top, 0, 1))), lambda angle: top * np.sin(angle) ** 2)
    axes.set_xscale("function", functions=scale)
    axes.set_xlim(0, top)
    axes.set_xticks(top * np.array([0, 0.04, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 1]))
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:.2g}"))
    axes.set_ylim(bottom=-0.09 * axes.get_ylim()[1])
    below = axes.get_xaxis_transform()
    axes.vlines(spectrum.eigenvalues, 0.01, 0.06, "black", transform=below, linewidth=0.7, clip_on=False)
    figure.set_figheight(3.2)
    return Block(chart.name, chart.title, chart.caption, figure)
