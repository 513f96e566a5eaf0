"""What the search saw, and what it chose."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from scatcli.experiment.results.names import HEADINGS, describe, short_key, shown
from scatcli.report.block import Block
from scatcli.report.drawing import BLUE, RED, list_axes, new_axes, shortened
from scatcli.report.tables import best_trials, validation_grid

_MOST_LINES = 24
_MOST_TICKS = 18
_MOST_WRITTEN = 10  # columns whose cells have room for their numbers


def validation_block(trials: list[dict[str, Any]], chosen: dict[str, Any], metric: str) -> Block:
    grid, heading = validation_grid(trials, metric), f"validation {HEADINGS[metric]}"
    if grid and len(grid[2]) <= _MOST_LINES:
        figure = (_map if len(grid[2]) > 1 else _curve)(*grid, chosen, heading)
        layout = "The choice is marked. Fine grids are smoothed first, so it may not be the lowest point."
    else:
        figure = _ranking(best_trials(trials), chosen, metric, heading)
        layout = "The leading candidates are shown, each at its best penalty, with the spread over folds."
    keys = dict.fromkeys(key for trial in trials for key in trial["settings"])
    records = [
        keys | trial["settings"] | trial["metrics"] | {"chosen": trial["settings"] == chosen}
        for trial in trials
    ]
    caption = f"Cross-validation inside the first run's training part chose {describe(chosen)}. {layout}"
    return Block("validation", "Validation", caption, figure, records)


def _penalty_ticks(axes: Any, penalty: str, values: list[Any]) -> None:
    places = range(0, len(values), -(-len(values) // _MOST_TICKS))
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if len(places) > 8 else {}
    axes.set_xticks(places, [shown(values[place]) for place in places], **slant)
    axes.set_xlabel(short_key(penalty))


def _map(
    penalty: str, values: list[Any], lines: dict[str, list[Any]], chosen: dict[str, Any], heading: str
) -> Figure:
    errors = np.array(list(lines.values()), float)
    figure, axes = new_axes(9.0, 1.7 + 0.34 * len(lines))
    # A few hopeless settings would otherwise use up the colours.
    low, high = np.nanmin(errors), np.nanpercentile(errors, 70)
    high = high if high > low else low + 1
    colours = colormaps["YlGnBu"].with_extremes(bad="#dddddd")
    scale = PowerNorm(0.6, low, high)
    image = axes.imshow(errors, colours, scale, aspect="auto")
    figure.colorbar(image, label=heading, extend="max", aspect=6 + len(lines), pad=0.02)
    _penalty_ticks(axes, penalty, values)
    axes.set_yticks(range(len(lines)), [shortened(label, 64) for label in lines])
    if len(values) <= _MOST_WRITTEN:
        for line, column in np.argwhere(~np.isnan(errors)):
            colour = "white" if scale(errors[line, column]) > 0.5 else "black"
            axes.text(column, line, f"{errors[line, column]:.2f}", ha="center", va="center", color=colour)
    label = describe({key: value for key, value in chosen.items() if key != penalty})
    if label in lines and chosen.get(penalty) in values:
        corner = values.index(chosen[penalty]) - 0.5, list(lines).index(label) - 0.5
        axes.add_patch(
            Rectangle(corner, 1, 1, fill=False, edgecolor=RED, linewidth=2.5, clip_on=False, zorder=3)
        )
    return figure


def _curve(
    penalty: str, values: list[Any], lines: dict[str, list[Any]], chosen: dict[str, Any], heading: str
) -> Figure:
    (errors,) = lines.values()
    figure, axes = new_axes(8.0, 3.2)
    axes.plot(errors, "o-", color=BLUE, markersize=3)
    if chosen.get(penalty) in values:
        place = values.index(chosen[penalty])
        axes.plot(place, errors[place], "o", color=RED, markersize=11, fillstyle="none", markeredgewidth=2)
    _penalty_ticks(axes, penalty, values)
    axes.set_ylabel(heading)
    axes.grid()
    return figure


def _ranking(trials: list[dict[str, Any]], chosen: dict[str, Any], metric: str, heading: str) -> Figure:
    # Settings that all of them share would only crowd the labels.
    first = trials[0]["settings"]
    shared = {key for key in first if all(trial["settings"].get(key) == first[key] for trial in trials)}
    labels = [describe({k: v for k, v in trial["settings"].items() if k not in shared}) for trial in trials]
    figure, (axes,) = list_axes(labels, text_lines=2)
    axes.tick_params(axis="y", labelsize=8)
    for place, trial in enumerate(trials):
        metrics, colour = trial["metrics"], RED if trial["settings"] == chosen else BLUE
        axes.errorbar(metrics[metric], place, xerr=metrics.get(f"{metric}_std"), fmt="o", color=colour)
    axes.set_xlabel(heading)
    return figure
