"""Gathers the outcomes of an experiment's runs into its results folder."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scatcli.config.schema import Published
from scatcli.experiment.plan.experiment import Experiment, Run
from scatcli.experiment.plan.rows import Row
from scatcli.experiment.plan.splits import Splitter
from scatcli.experiment.results import schema
from scatcli.experiment.results.details import class_scores, row_details
from scatcli.experiment.results.folder import versions, write_results
from scatcli.experiment.results.intervals import metric_intervals
from scatcli.experiment.results.metrics import number_metrics, ranks_above_chance, shortfall
from scatcli.experiment.results.outcome import Outcome, Tested
from scatcli.experiment.results.permutations import permutation_test
from scatcli.experiment.results.predictions import predictions_csv
from scatcli.experiment.results.sites import site_alone, site_scores
from scatcli.experiment.results.statistics import beats_chance, paired_margin, summarise

if TYPE_CHECKING:
    from scatcli.experiment.results.contrast import Design

_ENOUGH_TESTS = 9999  # for an interval or a permutation test


def gather(
    experiment: Experiment, finished: list[tuple[Run, Outcome]], folder: Path, permutations: int = 0
) -> schema.EvaluationResults:
    dataset, metric = experiment.dataset, experiment.metric
    by_row = [list(pairs) for _, pairs in groupby(finished, lambda pair: id(pair[0].row))]
    first_runs = [pairs[0][0] for pairs in by_row]
    outcomes = [[outcome for _, outcome in pairs] for pairs in by_row]
    rows, details, design = [], [], contrast_design(experiment)
    for run, of_row in zip(first_runs, outcomes, strict=True):
        tested = Tested(of_row, dataset.targets)
        repeats = [list(turns) for _, turns in groupby(of_row, lambda outcome: outcome.repeat)]
        by_repeat = [Tested(turns, dataset.targets) for turns in repeats]
        rows.append(
            schema.Row(
                settings=run.row.settings,
                metrics=summarise([repeat.metrics() for repeat in by_repeat]),
                beats_chance=beats_chance(tested.truth, tested.predictions, run.splitter.units[tested.rows]),
                classes=class_scores(by_repeat),
                runs=[_run(outcome, Tested([outcome], dataset.targets)) for outcome in of_row],
                published=_published(run.row),
            )
        )
        _add_certainty(rows[-1], repeats, tested, run.splitter, permutations)
        if metric == "auc" and rows[-1].metrics[metric] is not None:
            rows[-1].beats_chance[metric] = ranks_above_chance(rows[-1].intervals)
        if design:
            rows[-1].contrast = design.compare(of_row, dataset.targets, run.splitter.units)
        details.append(row_details(of_row, tested, rows[-1].classes, dataset, experiment.modality.preview))
    results = schema.EvaluationResults(
        title=experiment.resolved["title"] or experiment.name,
        metric=metric,
        rows=rows,
        comparisons=_comparisons([run.row for run in first_runs], rows, metric),
        details=details,
        data=data_summary(experiment),
        versions=versions(),
    )
    write_results(folder, results, experiment.resolved, predictions_csv(dataset, outcomes))
    return results


def contrast_design(experiment: Experiment) -> "Design | None":
    if (contrast := experiment.rows[0].config.contrast).by is None:
        return None
    from scatcli.experiment.results.contrast import Design  # loads pandas

    return Design(contrast, experiment.dataset, experiment.spec)


def _add_certainty(
    row: schema.Row, repeats: list[list[Outcome]], tested: Tested, splitter: Splitter, permutations: int
) -> None:
    dataset, units, outcomes = splitter.dataset, splitter.units, [run for runs in repeats for run in runs]
    # More repeats than these would only cost time: they test the same samples again.
    enough = _ENOUGH_TESTS * len(repeats) // len(tested.rows) + 1
    sample = (
        tested
        if enough >= len(repeats)
        else Tested([run for runs in repeats[:enough] for run in runs], dataset.targets)
    )
    row.intervals = metric_intervals(sample, units, row.metrics, len(repeats))
    if permutations:
        is_crossed = len(outcomes) > 1 and dataset.official_test is None
        row.permutation_test = permutation_test(
            sample, units, dataset.sites, permutations, splitter.split.seed, is_crossed
        )
    if dataset.sites is not None and splitter.split.by != "group":
        row.site_alone = site_alone(outcomes, dataset.targets, dataset.sites, units, splitter.usable)
        row.sites = [] if tested.has_classes else site_scores(tested, dataset.sites)
    if not tested.has_classes and all(outcome.margins and outcome.gap_bias for outcome in outcomes):
        columns = [(outcome.number_columns(dataset.targets), outcome.test_count) for outcome in outcomes]
        lower, upper, gaps = (
            np.concatenate([own[name][:count] for own, count in columns])
            for name in ("lower", "upper", "gap_corrected")
        )
        row.coverage_percent = 100 * float(np.mean((lower <= tested.truth) & (tested.truth <= upper)))
        row.gap_correlation = number_metrics(tested.truth, gaps)["correlation"]


def data_summary(experiment: Experiment) -> schema.DataSummary:
    notes = [*experiment.dataset.notes, *experiment.units.notes]
    return schema.DataSummary(
        samples=len(experiment.dataset),
        fingerprint=experiment.fingerprint,
        notes=notes,
        target=experiment.dataset.target_name or "target",
    )


def _run(outcome: Outcome, tested: Tested) -> schema.Run:
    return schema.Run(
        seed=outcome.seed,
        group=outcome.group,
        chosen=outcome.members[0]["settings"],
        members=[schema.Member(**member) for member in outcome.members],
        metrics=tested.metrics(),
        train_count=outcome.train_count,
        test_count=outcome.test_count,
    )


def _published(row: Row) -> list[schema.Published]:
    return [
        schema.Published(label=entry.label, metric=entry.metric, value=value)
        for entry in row.config.published
        if (value := _published_value(entry, row)) is not None
    ]


def _published_value(entry: Published, row: Row) -> float | None:
    if not isinstance(entry.values, dict):
        return entry.values
    return {str(key): value for key, value in entry.values.items()}.get(str(row.settings.get(entry.by or "")))


def _comparisons(planned: list[Row], rows: list[schema.Row], metric: str) -> list[schema.Comparison]:
    """How far each row is behind the best of those with the same splits."""
    losses = {
        number: float(shortfall(metric, value))
        for number, row in enumerate(rows)
        if (value := row.metrics[metric]) is not None
    }
    comparisons = []
    for number, loss in losses.items():
        split = planned[number].config.split
        best = min(
            (other for other in losses if planned[other].config.split == split), key=losses.__getitem__
        )
        if best != number:
            difference = loss - losses[best]
            margin = _margin(rows[number].runs, rows[best].runs, metric, is_pooled=split.by != "random")
            interval = None if margin is None else [difference - margin, difference + margin]
            comparisons.append(
                schema.Comparison(row=number, best=best, difference=difference, interval=interval)
            )
    return comparisons


def _margin(runs: list[schema.Run], rivals: list[schema.Run], metric: str, is_pooled: bool) -> float | None:
    values = np.array([[run.metrics[metric] for run in side] for side in (runs, rivals)], float)
    is_defined = ~np.isnan(values).any(axis=0)  # a site with one class has no AUC
    sizes = np.array([run.test_count for run in runs])[is_defined]
    ratio = float(np.mean([run.test_count / max(run.train_count, 1) for run in runs]))
    return paired_margin((values[0] - values[1])[is_defined], ratio, sizes if is_pooled else None)
