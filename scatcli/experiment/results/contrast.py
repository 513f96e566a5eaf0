"""The difference in gap between groups, by least squares with covariates and errors that respect subjects."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from scatcli.arrays import Array
from scatcli.config.schema import Contrast
from scatcli.errors import InputError
from scatcli.experiment.results import schema
from scatcli.experiment.results.outcome import Outcome
from scatcli.sources.dataset import SITE, Dataset, DatasetSpec, as_list
from scatcli.sources.sheets.cells import holds_words, to_number
from scatcli.sources.sheets.identifiers import is_site
from scatcli.sources.sheets.names import abridge, match_column
from scatcli.sources.sheets.targets import has_value

_MOST_GROUPS, _FEWEST_SUBJECTS = 20, 3
_CURVED_FROM = 50  # samples, from which the target is adjusted for as a cubic
_CONTROL_NAMES = ("control", "controls", "cn", "hc", "nc", "ctl", "ctrl", "td", "healthy", "normal")


class Design:
    """The groups and covariates of the labelled samples. Making it checks that they can be compared."""

    def __init__(self, contrast: Contrast, dataset: Dataset, spec: DatasetSpec) -> None:
        if dataset.task != "regression":
            raise InputError(
                "contrast compares the gaps of a numeric target, and this one is classes: remove it"
            )
        self.by = str(contrast.by)
        self.labels = dataset.columns[self.by]
        self.target = dataset.target_name or "target"
        self.covariates = _covariates(self.by, contrast, dataset, spec, self.target)
        self.usable = dataset.labelled & (self.labels != "")
        for values in self.covariates.values():
            self.usable &= ~np.isnan(values) if values.dtype.kind == "f" else values != ""
        self.reference = _reference(self.by, contrast, self.labels[self.usable], spec)
        if self._matrix(np.flatnonzero(self.usable)) is None:
            raise InputError(
                f"the groups of '{self.by}' cannot be told from {abridge(self.covariates)}, as when each "
                "site has one group: list in contrast.adjust only columns in which the groups overlap"
            )

    def compare(self, outcomes: list[Outcome], targets: Array, units: Array) -> schema.Contrast:
        """A sample counts once, with the mean of its gaps over the runs that held it out."""
        rows = np.concatenate([outcome.rows for outcome in outcomes])
        columns = [outcome.number_columns(targets) for outcome in outcomes]
        name = "gap_corrected" if all("gap_corrected" in own for own in columns) else "gap"
        gaps = np.concatenate([own[name] for own in columns])[self.usable[rows]]
        rows, places = np.unique(rows[self.usable[rows]], return_inverse=True)
        gaps, labels = np.bincount(places, gaps) / np.bincount(places), self.labels[rows]
        groups = [
            schema.GroupGaps(
                name=group,
                subjects=len(np.unique(units[rows[labels == group]])),
                gaps=gaps[labels == group].round(6).tolist(),
            )
            for group in self._groups(rows)
        ]
        differences, slopes = [], [1 + outcome.gap_bias[0] for outcome in outcomes if outcome.gap_bias]
        has_reference = (
            bool(groups) and groups[0].name == self.reference and groups[0].subjects >= _FEWEST_SUBJECTS
        )
        if has_reference and (matrix := self._matrix(rows)) is not None:
            estimates = _estimates(matrix, gaps, units[rows], len(groups) - 1)
            differences = [
                schema.Difference(group=group.name, **estimate)
                for group, estimate in zip(groups[1:], estimates, strict=False)
                if group.subjects >= _FEWEST_SUBJECTS
            ]
        return schema.Contrast(
            by=self.by,
            reference=self.reference,
            adjusted_for=list(self.covariates),
            of=name,
            slope=float(np.mean(slopes)) if slopes else None,
            groups=groups,
            differences=differences,
        )

    def _groups(self, rows: Array) -> list[str]:
        return sorted(set(self.labels[rows].tolist()), key=lambda group: (group != self.reference, group))

    def _matrix(self, rows: Array) -> Array | None:
        """Each further group's indicator, then a basis of the covariates. None if these explain a group."""
        columns = [np.ones(len(rows))]
        for name, values in self.covariates.items():
            own = values[rows]
            if own.dtype.kind == "f":
                own = (own - own.mean()) / (own.std() or 1)
                # A gap's bias is seldom a straight line, and the groups may lie on different parts of it.
                degree = 3 if name == self.target and len(rows) >= _CURVED_FROM else 1
                columns += [own**power for power in range(1, degree + 1)]
            else:
                columns += [own == level for level in np.unique(own)[1:]]
        basis, sizes, _ = np.linalg.svd(np.column_stack(columns), full_matrices=False)
        indicators = [self.labels[rows] == group for group in self._groups(rows)[1:]]
        matrix = np.column_stack([*indicators, basis[:, sizes > 1e-9 * sizes[0]]])
        return matrix if np.linalg.matrix_rank(matrix, 1e-6) == matrix.shape[1] else None


def _covariates(
    by: str, contrast: Contrast, dataset: Dataset, spec: DatasetSpec, target: str
) -> dict[str, Array]:
    """Numbers, or text for a category. By default: the target, the site and the model's covariates."""
    names, found = as_list(contrast.adjust), {}
    if contrast.adjust is None:
        names = [target, *as_list(spec.covariates)]
        if dataset.sites is not None and not np.array_equal(dataset.sites, dataset.columns[by]):
            found[SITE] = dataset.sites
    for name in (name for name in names if name.casefold() != by.casefold()):
        if name.casefold() == target.casefold():
            found[target] = dataset.targets
            continue
        cells = dataset.columns[name]
        is_category = is_site(name) or name == spec.group or holds_words(cells.tolist())
        found[name] = cells if is_category else np.array([to_number(cell) for cell in cells])
    return found


def _reference(by: str, contrast: Contrast, labels: Array, spec: DatasetSpec) -> str:
    """The named group, else the one that trains, else one that is named as controls, else the largest."""
    groups, counts = np.unique(labels, return_counts=True)
    if not 2 <= len(groups) <= _MOST_GROUPS:
        raise InputError(
            f"contrast.by needs 2 to {_MOST_GROUPS} groups, and '{by}' has {len(groups)} "
            f"({abridge(groups, 4)}) among samples with a target and every covariate: choose another"
        )
    conditions = spec.train_where or {}
    trained = conditions.get(match_column(conditions, by) or "", list(_CONTROL_NAMES))
    is_named = has_value(
        pd.Series(groups, dtype=object), trained if contrast.reference is None else contrast.reference
    )
    if contrast.reference is not None and not is_named.any():
        raise InputError(f"contrast.reference is {contrast.reference!r}: choose from {abridge(groups)}")
    return str(groups[np.lexsort((-counts, ~is_named))[0]])


def _estimates(matrix: Array, gaps: Array, units: Array, count: int) -> list[dict[str, Any]]:
    """For the first `count` columns. Empty where too few subjects are left to judge the noise."""
    numbers = np.unique(units, return_inverse=True)[1]
    solver = np.linalg.pinv(matrix)
    effects = solver @ gaps
    residuals, freedom = gaps - matrix @ effects, int(numbers.max()) + 1 - matrix.shape[1]
    if freedom < 1 or not residuals.any():
        return []
    deviation = np.sqrt(residuals @ residuals / (len(gaps) - matrix.shape[1]))
    # Roughly what each residual would be had its subject been left out. This allows unequal variances.
    leverages = np.bincount(numbers, np.einsum("ij,ji->i", matrix, solver))[numbers]
    residuals = residuals / np.maximum(1 - leverages, 0.1)
    estimates = []
    for effect, weights in zip(effects[:count], solver, strict=False):
        error = np.linalg.norm(np.bincount(numbers, weights * residuals))
        # A small group leaves few degrees of freedom, however large the others are (Satterthwaite).
        shares = np.bincount(numbers, weights) ** 2
        own_freedom = min(freedom, max(shares.sum() ** 2 / (shares @ shares or 1) - 1, 1))
        margin = stdtrit(own_freedom, 0.975) * error
        estimates.append(
            {
                "difference": effect,
                "interval": [effect - margin, effect + margin],
                "effect_size": effect / deviation,
                "p_value": 2 * stdtr(own_freedom, -abs(effect) / error),
            }
        )
    return estimates
