"""A row's scores broken down by class and by held-out site."""

from statistics import fmean
from typing import NamedTuple

from scatcli.experiment.results.names import HEADINGS, formatted
from scatcli.experiment.results.schema import ClassScores, Details, EvaluationResults, Metrics, Row, Run
from scatcli.experiment.results.statistics import summarise
from scatcli.report.scores import loss
from scatcli.report.tables import TextTable

CLASSES_NOTE = (
    "Sensitivity is the share of a class's samples that were found, specificity the share of other samples "
    "that were not given that class, and precision the share of that answer that was right."
)
UNDEFINED_NOTE = "A dash is a figure that one class, or one value, leaves undefined."


class Site(NamedTuple):
    name: str
    tested: int
    metrics: Metrics


def classes_of(row: Row, details: Details) -> list[ClassScores]:
    """Format 1 holds only the confusion matrix, which gives each class's sensitivity."""
    if row.classes or not details.confusion:
        return row.classes
    lines = zip(details.confusion.classes, details.confusion.counts, strict=True)
    return [
        ClassScores(
            name=name,
            tested=sum(counts),
            sensitivity_percent=100 * counts[place] / sum(counts),
            specificity_percent=None,
            precision_percent=None,
            auc=None,
        )
        for place, (name, counts) in enumerate(lines)
        if sum(counts)
    ]


def hardest_first(classes: list[ClassScores]) -> list[ClassScores]:
    return sorted(classes, key=lambda scores: (scores.sensitivity_percent, scores.auc or 0))


def classes_table(classes: list[ClassScores]) -> TextTable:
    return TextTable.of(
        [
            {
                "class": scores.name,
                "tested": f"{scores.tested:,}",
                "sensitivity %": formatted("percent", scores.sensitivity_percent),
                "specificity %": formatted("percent", scores.specificity_percent),
                "precision %": formatted("percent", scores.precision_percent),
                "AUC": formatted("auc", scores.auc),
            }
            for scores in classes
        ]
    ).without_blanks()


def sites_of(row: Row, metric: str) -> list[Site]:
    """The worst first, each averaged over repeats. Empty unless the runs held out a site each."""
    by_name: dict[str, list[Run]] = {}
    for run in row.runs:
        if run.group is not None:
            by_name.setdefault(run.group, []).append(run)
    sites = [
        Site(name, round(fmean(run.test_count for run in runs)), summarise([run.metrics for run in runs]))
        for name, runs in by_name.items()
    ]
    return _worst_first(sites, metric)


def shared_sites_of(row: Row, metric: str) -> list[Site]:
    """The same, for a split that put each site on both sides."""
    return _worst_first([Site(site.name, site.tested, site.metrics) for site in row.sites], metric)


def _worst_first(sites: list[Site], metric: str) -> list[Site]:
    return sorted(sites, key=lambda site: (site.metrics[metric] is None, -loss(metric, site.metrics)))


def all_sites(results: EvaluationResults, row: Row, sites: list[Site]) -> Site:
    """The row's own figures, named for how they were made."""
    name = "mean over sites" if results.format_version == 1 else "all, pooled"
    return Site(name, sum(site.tested for site in sites), row.metrics)


def sites_table(sites: list[Site]) -> TextTable:
    """Each `chance` column belongs to the metric on its left."""
    names = [name for name in HEADINGS if any(name in site.metrics for site in sites)]
    keys = [key for name in names for key in (name, f"chance_{name}")]
    lines = [
        [site.name, f"{site.tested:,}"]
        + [formatted(key.removeprefix("chance_"), site.metrics.get(key)) for key in keys]
        for site in sites
    ]
    return TextTable(
        ["site", "tested", *(HEADINGS.get(key, "chance") for key in keys)], lines
    ).without_blanks()
