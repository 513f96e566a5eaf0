"""A search's trials, arranged as a grid or as a ranking."""

from typing import Any, NamedTuple

from scatcli.experiment.results.names import (
    HEADINGS,
    describe,
    formatted,
    name_of,
    short_key,
    shown,
    without_shared,
)
from scatcli.experiment.results.schema import Member, Trial
from scatcli.report.tables import TextTable

_BEST_SHOWN = 20
_MOST_GRID_COLUMNS = 8
_LONGEST_GRID_HEADING = 20


class Grid(NamedTuple):
    """Scores by candidate, and by the one setting that every candidate tunes, which is usually a penalty."""

    key: str
    values: list[Any]
    scores: dict[str, list[float | None]]  # by the candidate's label, one for each value

    def label(self, settings: dict[str, Any]) -> str:
        return describe({key: value for key, value in settings.items() if key != self.key})


def as_grid(trials: list[Trial], metric: str) -> Grid | None:
    """None unless every candidate tried the same values of the same last setting."""
    last_keys = {next(reversed(trial.settings), None) for trial in trials}
    if len(last_keys) != 1 or (key := last_keys.pop()) is None:
        return None
    values = list({repr(trial.settings[key]): trial.settings[key] for trial in trials}.values())
    grid = Grid(key, values, {})
    for trial in trials:
        scores = grid.scores.setdefault(grid.label(trial.settings), [None] * len(values))
        scores[values.index(trial.settings[key])] = trial.metrics[metric]
    return None if any(None in scores for scores in grid.scores.values()) else grid


def weight_of(trial: Trial, members: list[Member]) -> float:
    return sum((member.weight for member in members if member.settings == trial.settings), 0.0)


def leading_trials(trials: list[Trial], members: list[Member]) -> list[Trial]:
    """The members, and then the best of the rest, each at the best value of its last setting."""
    best: dict[str, Trial] = {}
    for trial in sorted(trials, key=lambda trial: (-weight_of(trial, members), trial.metrics["smoothed"])):
        best.setdefault(repr(list(trial.settings.items())[:-1]), trial)
    return list(best.values())[:_BEST_SHOWN]


def trial_labels(trials: list[Trial]) -> list[str]:
    """Settings that all of them share would only crowd the labels."""
    settings = [trial.settings for trial in trials]
    return [name_of(own) for own in (without_shared(settings) if trials[1:] else settings)]


def trials_table(trials: list[Trial], members: list[Member], metric: str) -> TextTable:
    """The whole grid where it is narrow enough, or else the leading trials."""
    grid = as_grid(trials, metric)
    if (
        grid
        and len(grid.scores) <= _MOST_GRID_COLUMNS
        and max(map(len, grid.scores)) <= _LONGEST_GRID_HEADING
    ):
        return TextTable(
            [short_key(grid.key), *(label or HEADINGS[metric] for label in grid.scores)],
            [
                [shown(value), *(formatted(metric, scores[place]) for scores in grid.scores.values())]
                for place, value in enumerate(grid.values)
            ],
        )
    leaders = leading_trials(trials, members)
    return TextTable(
        [HEADINGS[metric], "settings"],
        [
            [formatted(metric, trial.metrics[metric]), label]
            for trial, label in zip(leaders, trial_labels(leaders), strict=True)
        ],
    )
