"""The table of every run's predictions."""

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.results.outcome import Outcome
from scatcli.sources.dataset import SITE, Dataset
from scatcli.store.csv_text import csv_columns


def predictions_csv(dataset: Dataset, rows: list[list[Outcome]]) -> str:
    """`rows` holds the runs of each result row. A column that a run lacks is empty there."""
    tables = [
        _columns(dataset, number, outcome) for number, outcomes in enumerate(rows) for outcome in outcomes
    ]
    names = dict.fromkeys(name for table in sorted(tables, key=len, reverse=True) for name in table)
    return csv_columns(
        {
            name: np.concatenate([t[name] if name in t else np.full(len(t["id"]), np.nan) for t in tables])
            for name in names
        }
    )


def _columns(dataset: Dataset, row: int, outcome: Outcome) -> dict[str, Array]:
    count = len(outcome.rows)
    columns = {
        "row": np.full(count, row),
        "seed": np.full(count, outcome.seed),
        "part": np.where(np.arange(count) < outcome.test_count, "test", "predicted"),
        "id": dataset.ids[outcome.rows],
        "target": dataset.targets[outcome.rows],
        "prediction": outcome.answers.predictions,
    } | outcome.answers.class_columns(outcome.classes)
    columns |= outcome.number_columns(dataset.targets)
    if outcome.fold is not None:
        columns["fold"] = np.full(count, outcome.fold)
    known = dataset.columns
    if dataset.groups is not None and not np.array_equal(known.get(SITE, ()), dataset.groups):
        columns[SITE] = dataset.groups[outcome.rows]
    return with_carried(columns, {name: cells[outcome.rows] for name, cells in known.items()})


def with_carried(columns: dict[str, Array], carried: dict[str, Array]) -> dict[str, Array]:
    """The input's columns come last, and never take the place of one of ours."""
    return columns | {f"input_{name}" if name in columns else name: cells for name, cells in carried.items()}
