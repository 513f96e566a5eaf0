"""The data of a row's figures, and its scores by class."""

import base64
from collections.abc import Callable

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.results import metrics
from scatcli.experiment.results.outcome import Outcome, Tested
from scatcli.experiment.results.schema import (
    ClassScores,
    Confusion,
    Details,
    Importance,
    Mistake,
    RocCurve,
    Scatter,
)
from scatcli.experiment.results.statistics import summarise
from scatcli.sources.dataset import Dataset

Preview = Callable[[Dataset, int], bytes | None]

_MOST_MISTAKES = 24
_MOST_CURVES = 12  # the classes with the least area under theirs


def row_details(
    outcomes: list[Outcome], tested: Tested, scores: list[ClassScores], dataset: Dataset, preview: Preview
) -> Details:
    details = Details.model_validate(outcomes[0].figures)
    details.importance = _importance(outcomes)
    if not tested.has_classes:
        rows, places = np.unique(tested.rows, return_inverse=True)
        means = np.bincount(places, tested.predictions) / np.bincount(places)
        details.scatter = Scatter(
            target=dataset.targets[rows].round(4).tolist(),
            prediction=means.round(4).tolist(),
            site=[] if dataset.sites is None else dataset.sites[rows].tolist(),
        )
        return details
    details.confusion = Confusion(classes=tested.classes.tolist(), counts=_confusion(tested).tolist())
    hardest = sorted((entry for entry in scores if entry.auc is not None), key=lambda entry: entry.auc or 0)
    details.roc = [_roc(tested, name) for name in sorted(entry.name for entry in hardest[:_MOST_CURVES])]
    details.mistakes = _worst_mistakes(Tested(outcomes[:1], dataset.targets), dataset, preview)
    return details


def class_scores(repeats: list[Tested]) -> list[ClassScores]:
    """The mean over the repeats that define each figure, as for a row's own metrics."""
    by_class: dict[str, list[ClassScores]] = {}
    for tested in repeats if repeats[0].has_classes else []:
        for scores in _class_scores(tested):
            by_class.setdefault(scores.name, []).append(scores)
    means = []
    for name, entries in sorted(by_class.items()):
        summary = summarise([entry.model_dump(exclude={"name", "tested"}) for entry in entries])
        means.append(
            ClassScores.model_validate(summary | {"name": name, "tested": sum(e.tested for e in entries)})
        )
    return means


def _class_scores(tested: Tested) -> list[ClassScores]:
    counts, total = _confusion(tested), len(tested.truth)
    scores = []
    for number in np.unique(tested.truth):
        right, members, named = counts[number, number], counts[number].sum(), counts[:, number].sum()
        others = total - members
        scores.append(
            ClassScores(
                name=tested.classes[number],
                tested=members,
                sensitivity_percent=100 * right / members,
                specificity_percent=100 * (1 - (named - right) / others) if others else None,
                precision_percent=100 * right / named if named else None,
                auc=metrics.auc(tested.truth == number, tested.evidence[:, number]) if others else None,
            )
        )
    return scores


def _importance(outcomes: list[Outcome]) -> list[Importance]:
    """In a wide table, a run measures only the likeliest features. The others count as 0 there."""
    features = []
    for name in dict.fromkeys(name for outcome in outcomes for name in outcome.importance):
        shifts = np.array([outcome.importance.get(name, 0) for outcome in outcomes if outcome.importance])
        error = shifts.std(ddof=1) / np.sqrt(len(shifts)) if len(shifts) > 1 else None
        features.append(Importance(name=name, shift=shifts.mean(), standard_error=error))
    return sorted(features, key=lambda feature: -feature.shift)


def _confusion(tested: Tested) -> Array:
    size = len(tested.classes)
    return np.bincount(tested.truth * size + tested.predictions, minlength=size**2).reshape(size, size)


def _roc(tested: Tested, name: str) -> RocCurve:
    number = np.searchsorted(tested.classes, name)
    false, true = metrics.roc_curve(tested.truth == number, tested.evidence[:, number])
    return RocCurve(
        name=name, false_positive_rate=false.round(4).tolist(), true_positive_rate=true.round(4).tolist()
    )


def _worst_mistakes(tested: Tested, dataset: Dataset, preview: Preview) -> list[Mistake]:
    """Those with the least evidence for the true class come first."""
    wrong = np.flatnonzero(tested.predictions != tested.truth)
    mistakes = []
    for place in wrong[
        np.argsort(tested.evidence[wrong, tested.truth[wrong]], kind="stable")[:_MOST_MISTAKES]
    ]:
        row = int(tested.rows[place])
        png = preview(dataset, row)
        mistakes.append(
            Mistake(
                id=dataset.ids[row],
                target=dataset.targets[row],
                prediction=tested.classes[tested.predictions[place]],
                png=base64.b64encode(png).decode() if png else None,
            )
        )
    return mistakes
