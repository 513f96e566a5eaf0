"""Held-out scores of ridge and kernel ridge, from one Gram matrix.

A few large folds are each solved on their part of the matrix. Many small folds share one inverse: with R
the residual matrix, the rows g, left out together, have the residuals solve(R[g, g], (R y)[g]).

Leaving samples out makes their class lighter, which would count against them. So the rows that remain
take over the weight of those that left, and each class has the same total weight in every fold. The
intercept is then the same in every fold too, and says nothing of the labels that were held out.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from scatcli.arrays import Array
from scatcli.models.base import TunedModel
from scatcli.models.folds import Fold, rows_of, training_part
from scatcli.models.systems import DenseResiduals, KernelSystem, LinearSystem, LowRankResiduals
from scatcli.models.targets import with_absent_classes

# With the shared inverse, a class is reweighted exactly if it loses more than the first share of its rows,
# and to first order if it loses more than the second. Either way, its weight is right to 0.25%.
_EXACT_SHARE, _NEGLIGIBLE_SHARE = 0.05, 0.0025
_SMALLEST_SHARED_ALPHA = 1e-9  # below this, the residual matrix is lost in rounding errors


@dataclass
class _LeftOut:
    samples: Array  # the validation samples
    rows: Array  # all that are not trained on, starting with those that are scored
    scored: int


class LeastSquaresFolds:
    """The targets and folds of a model, for samples that have `copies` rows each."""

    def __init__(
        self, model: TunedModel, y: Array, folds: list[Fold], copies: int, scored_copies: int
    ) -> None:
        self.model = clone(model)
        encoded = self.model._encode_targets(np.repeat(y, copies))
        self.targets, weights = self.model._target_columns(encoded), self.model._row_weights(encoded)
        self.weights = np.ones(len(encoded)) if weights is None else weights
        self.totals = self.weights @ self.targets
        self.numbers = encoded if model.task == "classification" else None  # of each row's class
        self.counts = np.zeros(0) if self.numbers is None else np.bincount(self.numbers)
        self.folds = [_left_out(fold, len(y), copies, scored_copies) for fold in folds]

    def scores(
        self, system: KernelSystem | LinearSystem, alphas: Array
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Places in `alphas`, validation samples, and their (places, scored rows, columns) scores."""
        if not self._shares_an_inverse(system, alphas):
            for fold in self.folds:
                yield np.arange(len(alphas)), fold.samples, self._refitted(system, fold, alphas)
            return
        # The fit of a column of ones says how much of each fold's intercept reaches its scores.
        roots = np.sqrt(self.weights)
        targets, start = np.column_stack([self.targets * roots[:, None], roots]), 0
        for matrices in system.residuals(roots, targets, alphas):
            places = start + np.arange(len(matrices.residuals))
            for fold in self.folds:
                yield places, fold.samples, self._from_residuals(matrices, fold)
            start += len(places)

    def _shares_an_inverse(self, system: KernelSystem | LinearSystem, alphas: Array) -> bool:
        """Whether that takes fewer operations than solving each fold."""
        refitting, sharing = 0.0, system.residuals_cost(len(alphas))
        for fold in self.folds:
            lost, size = self._lost_shares(fold), len(fold.rows)
            remaining = self.counts * (1 - lost)
            exact, touched = remaining[lost > _EXACT_SHARE].sum(), remaining[lost > _NEGLIGIBLE_SHARE].sum()
            entries = exact**2 + (touched + size) * size
            sharing += len(alphas) * (exact**3 + size**3 + entries * (system.entry_cost + size))
            refitting += system.refit_cost(len(self.targets) - size, len(alphas))
        return sharing < refitting and alphas.min() >= _SMALLEST_SHARED_ALPHA

    def _lost_shares(self, fold: _LeftOut) -> Array:
        """The share of each class's rows that the fold leaves out."""
        if self.numbers is None:
            return np.zeros(0)
        return np.bincount(self.numbers[fold.rows], minlength=len(self.counts)) / self.counts

    def _intercept(self, fold: _LeftOut, lost: Array) -> Array:
        """The weighted mean of the fold's training targets."""
        if self.numbers is None:
            return (self.totals - self.targets[fold.rows].sum(axis=0)) / (len(self.targets) - len(fold.rows))
        totals = self.totals * (lost < 1)
        return totals / totals.sum()

    def _refitted(self, system: KernelSystem | LinearSystem, fold: _LeftOut, alphas: Array) -> Array:
        train, lost = np.delete(np.arange(len(self.targets)), fold.rows), self._lost_shares(fold)
        weights = self.weights[train]
        if self.numbers is not None:
            weights = weights / (1 - lost[self.numbers[train]])
        roots, intercept = np.sqrt(weights), self._intercept(fold, lost)
        targets = (self.targets[train] - intercept) * roots[:, None]
        scores = system.refit(train, fold.rows[: fold.scored], roots, targets, alphas)
        scores += intercept
        return self._finished(scores, lost)

    def _from_residuals(self, matrices: DenseResiduals | LowRankResiduals, fold: _LeftOut) -> Array:
        lost, scored = self._lost_shares(fold), fold.rows[: fold.scored]
        block, residuals = matrices.block(fold.rows, fold.rows), matrices.residuals[:, fold.rows]
        if self.numbers is not None and lost.max() > _NEGLIGIBLE_SHARE:
            # More weight is less penalty. Woodbury's identity gives the effect on the rows left out.
            row_losses = lost[self.numbers]
            row_losses[fold.rows] = 0
            rows = np.flatnonzero(row_losses > _NEGLIGIBLE_SHARE)
            relief = row_losses[rows]
            cross = matrices.block(rows, fold.rows)
            effect, exact = cross.astype(np.float64), np.flatnonzero(relief > _EXACT_SHARE)
            if len(exact):
                relieved = np.eye(len(exact)) - matrices.block(rows[exact], rows[exact]) * relief[exact]
                effect[:, exact] = np.linalg.solve(relieved, effect[:, exact])
            effect = effect.transpose(0, 2, 1) * relief
            block, residuals = block + effect @ cross, residuals + effect @ matrices.residuals[:, rows]
        errors = np.linalg.inv(block)[:, : fold.scored] @ residuals / np.sqrt(self.weights[scored, None])
        scores = self.targets[scored] - errors[..., :-1] + errors[..., -1:] * self._intercept(fold, lost)
        return self._finished(scores, lost)

    def _finished(self, scores: Array, lost: Array) -> Array:
        if self.numbers is None:
            return self.model._in_target_units(scores)
        is_present = lost < 1
        return scores if is_present.all() else with_absent_classes(scores[..., is_present], is_present)


def _left_out(fold: Fold, samples: int, copies: int, scored_copies: int) -> _LeftOut:
    validation = np.asarray(fold[1])
    is_unused = np.ones(samples, bool)
    is_unused[training_part(fold, samples)] = is_unused[validation] = False
    rows = rows_of(validation, copies).reshape(-1, copies)
    parts = rows[:, :scored_copies], rows[:, scored_copies:], rows_of(np.flatnonzero(is_unused), copies)
    return _LeftOut(validation, np.concatenate(parts, axis=None), len(validation) * scored_copies)
