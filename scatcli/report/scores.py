"""The test scores of result rows, as tables: one row in full, or a sweep with a line for each."""

from collections.abc import Sequence
from statistics import fmean

from scatcli.experiment.results.charts import Record
from scatcli.experiment.results.metrics import shortfall
from scatcli.experiment.results.names import (
    HEADINGS,
    decimals,
    describe,
    formatted,
    is_baseline,
    short_keys,
    shown,
)
from scatcli.experiment.results.schema import Comparison, Metrics, Row
from scatcli.report.columns import BEHIND, INTERVAL
from scatcli.report.members import choice_label, typical_run
from scatcli.report.tables import TextTable


def is_higher_better(metric: str) -> bool:
    return bool(shortfall(metric, 0.0) > 0)


def loss(metric: str, metrics: Metrics) -> float:
    """Less is better, and an undefined score is the worst."""
    value = metrics[metric]
    return float("inf") if value is None else float(shortfall(metric, value))


def train_count(row: Row) -> int:
    return round(fmean(run.train_count for run in row.runs))


def with_spread(metrics: Metrics, name: str) -> str:
    mean, spread = metrics.get(name), metrics.get(f"{name}_std")
    if mean is None or spread is None:
        return formatted(name, mean)
    return f"{formatted(name, mean)} ± {spread:.{decimals(name, mean)}f}"


def difference(comparison: Comparison, metric: str) -> str:
    gap, *ends = (formatted(metric, x, "+") for x in (comparison.difference, *(comparison.interval or ())))
    return f"{gap} ({' to '.join(ends)})" if ends else gap


def protocol(row: Row) -> str:
    """How the row's scores came about, in a sentence or two."""
    runs = row.runs
    trained, tested = _span([run.train_count for run in runs]), _span([run.test_count for run in runs])
    if len(runs) == 1:
        return f"Tested on {tested} held-out samples."
    text = f"{len(runs)} runs, each trained on {trained} samples and tested on {tested} others."
    if any(value is not None for name, value in row.metrics.items() if name.endswith("_std")):
        text += " ± is one standard deviation over repeats."
    return text


def _span(counts: list[int]) -> str:
    return f"{min(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"


def row_table(row: Row) -> TextTable:
    """One line a metric: ours, chance, and the published ones."""
    return TextTable.of(
        [
            {"metric": heading, "model": with_spread(row.metrics, name)}
            | {"chance": formatted(name, row.metrics.get(f"chance_{name}"))}
            | {INTERVAL: _interval(row, name)}
            | _published(row, name)
            for name, heading in HEADINGS.items()
            if row.metrics.get(name) is not None
        ]
    ).without_blanks()


def _interval(row: Row, metric: str) -> str:
    return " to ".join(formatted(metric, end) for end in row.intervals.get(metric, ()))


def _published(row: Row, metric: str) -> dict[str, str]:
    return {entry.label: shown(entry.value) for entry in row.published if entry.metric == metric}


def sweep_table(rows: list[Row], metric: str, comparisons: Sequence[Comparison]) -> TextTable:
    """One line a row. Only `metric`, which the rows are compared by, has its spread and its chance level."""
    behind, bests = {entry.row: entry for entry in comparisons}, {entry.best for entry in comparisons}
    swept = short_keys(key for row in rows for key in row.settings if key != "split.repeats")
    columns: dict[str, list[str]] = {
        name: [shown(row.settings.get(key, "")) for row in rows] for key, name in swept.items()
    }
    columns["runs"] = [str(len(row.runs)) for row in rows]
    for name in dict.fromkeys([metric, *HEADINGS]):
        if name == metric:
            columns[HEADINGS[name]] = [with_spread(row.metrics, name) for row in rows]
            columns["chance"] = [formatted(name, row.metrics.get(f"chance_{name}")) for row in rows]
            columns[INTERVAL] = [_interval(row, name) for row in rows]
        else:
            columns[HEADINGS[name]] = [formatted(name, row.metrics.get(name)) for row in rows]
        published = [_published(row, name) for row in rows]
        for label in dict.fromkeys(label for values in published for label in values):
            heading = f"{label}, {HEADINGS[name]}" if label in columns else label
            columns[heading] = [values.get(label, "") for values in published]
    standings = {number: difference(entry, metric) for number, entry in behind.items()}
    standings |= {best: "best (a baseline)" if is_baseline(rows[best].settings) else "best" for best in bests}
    columns[BEHIND] = [standings.get(number, "") for number in range(len(rows))]
    columns["chosen"] = [choice_label(typical_run(row).members) for row in rows]
    lines = [list(cells) for cells in zip(*columns.values(), strict=True)]
    return TextTable(list(columns), lines).without_blanks()


def sweep_records(rows: list[Row], comparisons: Sequence[Comparison]) -> list[Record]:
    """The same for programs: whole keys, and one number a cell."""
    behind = {entry.row: entry for entry in comparisons}
    swept = dict.fromkeys(key for row in rows for key in row.settings)
    records = []
    for number, row in enumerate(rows):
        record: Record = {"row": number} | swept | row.settings | {"runs": len(row.runs)} | row.metrics
        record |= {f"beats_chance_{name}": beats for name, beats in row.beats_chance.items()}
        for name, (start, end) in row.intervals.items():
            record |= {f"{name}_low": start, f"{name}_high": end}
        if row.permutation_test:
            record |= {f"p_value_{name}": value for name, value in row.permutation_test.p_values.items()}
        record |= {f"published {entry.metric}: {entry.label}": entry.value for entry in row.published}
        if comparison := behind.get(number):
            low, high = comparison.interval or (None, None)
            record |= {"best_row": comparison.best, "behind": comparison.difference}
            record |= {"behind_low": low, "behind_high": high}
        records.append(record | {"chosen": describe(typical_run(row).chosen)})
    return records
