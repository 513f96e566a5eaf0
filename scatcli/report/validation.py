"""What the search saw, and what it chose."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from scatcli.experiment.results.names import HEADINGS, describe, formatted, shared_settings, short_key, shown
from scatcli.experiment.results.schema import Member, Row, Trial
from scatcli.report.block import Block
from scatcli.report.drawing import BLUE, RED, list_axes, new_axes
from scatcli.report.members import members_table, typical_run
from scatcli.report.scores import is_higher_better
from scatcli.report.trials import Grid, as_grid, leading_trials, trial_labels, weight_of

_MOST_LINES = 24
_LONGEST_LABEL = 64
_MOST_TICKS = 18
_MOST_WRITTEN = 10  # columns whose cells have room for their numbers
_COLOURED_PERCENT = 70  # of the trials, from the best; a few hopeless ones would use up the colours


def stack_block(row: Row) -> Block:
    members = typical_run(row).members
    shared = shared_settings([member.settings for member in members])
    caption = (
        "A prediction is the weighted mean of these models' scores. They are a typical run's, and the CSV "
        "file has those of every run."
    )
    if shared:
        caption += f" All of them have {describe(shared)}."
    records = [
        {"run": number, "weight": member.weight} | member.settings
        for number, run in enumerate(row.runs)
        for member in run.members
    ]
    return Block("stack", "The stack and its weights", caption, records=records, text=members_table(members))


def validation_block(trials: list[Trial], members: list[Member], metric: str) -> Block:
    grid = as_grid(trials, metric)
    if grid and len(grid.scores) <= _MOST_LINES and max(map(len, grid.scores)) <= _LONGEST_LABEL:
        figure = (_map if len(grid.scores) > 1 else _curve)(grid, members, metric)
        layout = ""
    else:
        figure = _ranking(leading_trials(trials, members), members, metric)
        layout = " The leading candidates are shown, with one standard deviation over folds."
    keys = dict.fromkeys(key for trial in trials for key in trial.settings)
    records = [
        keys
        | trial.settings
        | {("loss" if name == "smoothed" else name): value for name, value in trial.metrics.items()}
        | {"chosen": trial.settings == members[0].settings}
        | ({"weight": weight_of(trial, members)} if len(members) > 1 else {})
        for trial in trials
    ]
    choice = f"a stack of {len(members)} models" if members[1:] else describe(members[0].settings)
    caption = (
        f"Cross-validation inside the first run's training part chose {choice}, marked in orange.{layout} "
        "The choice may not have the best score, because trials are ranked by a steadier loss: the distance "
        "from a perfect score, smoothed over a fine grid, or in a stack the held-out squared error."
    )
    notes = ["The loss ranks the trials, and less is better."]
    if members[1:]:
        notes.append("The weight is the trial's share of the stack, and “chosen” marks the heaviest.")
    if any(trial.settings.keys() != keys.keys() for trial in trials):
        notes.append("A dash is a setting that the trial leaves at its default, or does not have.")
    return Block("validation", "Validation", caption, figure, records, table_notes=notes)


def _axis_label(metric: str) -> str:
    return f"validation {HEADINGS[metric]}"


def _marked_cells(grid: Grid, members: list[Member]) -> list[tuple[int, int]]:
    """The line and the column of each member."""
    return [
        (list(grid.scores).index(label), grid.values.index(member.settings.get(grid.key)))
        for member in members
        if (label := grid.label(member.settings)) in grid.scores
        and member.settings.get(grid.key) in grid.values
    ]


def _value_ticks(axes: Any, grid: Grid) -> None:
    places = range(0, len(grid.values), -(-len(grid.values) // _MOST_TICKS))
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if len(places) > 8 else {}
    axes.set_xticks(places, [shown(grid.values[place]) for place in places], **slant)
    axes.set_xlabel(short_key(grid.key))


def _map(grid: Grid, members: list[Member], metric: str) -> Figure:
    """Better scores are lighter."""
    scores = np.array(list(grid.scores.values()), float)
    figure, axes = new_axes(9.0, 1.7 + 0.34 * len(scores))
    if is_higher_better(metric):
        colours, cut_end = colormaps["YlGnBu_r"], "min"
        low, high = np.nanpercentile(scores, [100 - _COLOURED_PERCENT, 100])
        scale = Normalize(low if low < high else high - 0.1, high)
    else:
        colours, cut_end = colormaps["YlGnBu"], "max"
        low, high = np.nanpercentile(scores, [0, _COLOURED_PERCENT])
        scale = Normalize(low, high if low < high else low + 1)
    image = axes.imshow(scores, colours, scale, aspect="auto")
    figure.colorbar(image, label=_axis_label(metric), extend=cut_end, aspect=6 + len(scores), pad=0.02)
    _value_ticks(axes, grid)
    axes.set_yticks(range(len(scores)), list(grid.scores))
    if len(grid.values) <= _MOST_WRITTEN:
        for (line, column), score in np.ndenumerate(scores):
            colour = "white" if np.mean(colours(scale(score))[:3]) < 0.55 else "black"
            axes.text(column, line, formatted(metric, score), ha="center", va="center", color=colour, size=9)
    for line, column in _marked_cells(grid, members):
        frame = Rectangle((column - 0.5, line - 0.5), 1, 1, fill=False, edgecolor=RED, linewidth=2.5)
        axes.add_patch(frame).set(clip_on=False, zorder=3)
    return figure


def _curve(grid: Grid, members: list[Member], metric: str) -> Figure:
    (scores,) = grid.scores.values()
    figure, axes = new_axes(8.0, 3.2)
    axes.plot(scores, "o-", color=BLUE, markersize=3)
    for _, place in _marked_cells(grid, members):
        axes.plot(place, scores[place], "o", color=RED, markersize=11, fillstyle="none", markeredgewidth=2)
    _value_ticks(axes, grid)
    axes.set_ylabel(_axis_label(metric))
    axes.grid()
    return figure


def _ranking(trials: list[Trial], members: list[Member], metric: str) -> Figure:
    labels = trial_labels(trials)
    figure, (axes,) = list_axes(labels, text_lines=min(max(map(len, labels)) // _LONGEST_LABEL + 1, 4))
    axes.tick_params(axis="y", labelsize=8)
    for place, trial in enumerate(trials):
        score, spread = trial.metrics[metric], trial.metrics.get(f"{metric}_std")
        axes.errorbar(score, place, xerr=spread, fmt="o", color=RED if weight_of(trial, members) else BLUE)
    axes.set_xlabel(_axis_label(metric))
    axes.set_xlim(left=max(axes.get_xlim()[0], -0.02 * axes.get_xlim()[1]))  # no score is negative
    return figure
