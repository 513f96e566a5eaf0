"""Penalised least squares, (B + alpha I) w = y, for many penalties and many subsets of the rows.

Rows and targets are multiplied by the roots of their weights, so no formula below needs the weights.
The residual matrix alpha (B + alpha I)^-1 turns targets into the residuals of their fit.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import get_lapack_funcs

from scatcli.arrays import Array
from scatcli.models.linalg import cholesky, inner, penalised_solve

_CHOLESKYS_PER_EIGENPROBLEM = 20  # how many take the same time as one eigendecomposition
_SINGLE_PRECISION_ROWS = 500  # below this, float32 saves nothing worth having
_STACKED_VALUES = 2**24  # of all the penalties that are worked on at once


def working_type(alpha: float, weights: Array) -> type:
    """float32 if the heaviest row's penalty outweighs the rounding errors, which grow with the rows."""
    rows = len(weights)
    is_safe = alpha / weights.max() >= rows * np.finfo(np.float32).eps
    return np.float32 if is_safe and rows > _SINGLE_PRECISION_ROWS else np.float64


class DenseResiduals:
    """The residual matrices of several penalties, each from a Cholesky factor."""

    def __init__(self, matrix: Array, alphas: Array, targets: Array) -> None:
        self.matrices = np.empty((len(alphas), *matrix.shape), matrix.dtype)
        invert = get_lapack_funcs("potri", (matrix,))
        for result, alpha in zip(self.matrices, alphas.tolist(), strict=True):
            inverse, _ = invert(cholesky(matrix.copy(), alpha), lower=True, overwrite_c=True)
            # LAPACK fills one triangle only.
            np.copyto(result, inverse.T)
            np.copyto(result, inverse, where=np.tri(len(matrix), dtype=bool))
            result *= alpha
        # Class indicators are mostly zeros, and the matrices are symmetric.
        columns = sparse.csr_array(targets.T)
        self.residuals = np.array([(columns @ result).T for result in self.matrices], order="C")

    def block(self, rows: Array, columns: Array) -> Array:
        """(alphas, rows, columns) entries."""
        return self.matrices[:, rows[:, None], columns]


class LowRankResiduals:
    """The residual matrices I - V diag(fitted) V', for orthonormal V and (alphas, rank) fitted shares."""

    def __init__(self, vectors: Array, fitted: Array, targets: Array) -> None:
        self.vectors, self.fitted = vectors, fitted
        self.residuals = targets - vectors @ (fitted[:, :, None] * (vectors.T @ targets))

    def block(self, rows: Array, columns: Array) -> Array:
        """(alphas, rows, columns) entries."""
        right = (self.fitted[:, None] * self.vectors[columns]).reshape(-1, self.vectors.shape[1])
        products = (right @ self.vectors[rows].T).reshape(len(self.fitted), len(columns), len(rows))
        return (rows[:, None] == columns) - products.transpose(0, 2, 1)


class KernelSystem:
    """Kernel ridge on centred targets, from the kernel between all rows."""

    entry_cost = 0  # the operations that one entry of a residual matrix takes, once it is set up

    def __init__(self, kernel: Array) -> None:
        self.kernel = kernel

    def refit_cost(self, train: int, alphas: int) -> float:
        return _solving_cost(train, alphas)

    def residuals_cost(self, alphas: int) -> float:
        return alphas * len(self.kernel) ** 3

    def refit(self, train: Array, held: Array, roots: Array, targets: Array, alphas: Array) -> Array:
        """(alphas, held, columns) predictions from the `train` rows, which `roots` and `targets` follow."""
        matrix, cross = _block(self.kernel, train, train), _block(self.kernel, held, train)
        return _weighted_predictions(matrix, cross, roots, targets, alphas)

    def residuals(self, roots: Array, targets: Array, alphas: Array) -> Iterator[DenseResiduals]:
        """The residual matrices of all rows, for a few of the penalties at a time."""
        roots, targets = roots.astype(self.kernel.dtype), targets.astype(self.kernel.dtype)
        matrix = self.kernel * roots
        matrix *= roots[:, None]
        for some in _in_batches(alphas, matrix.size):
            yield DenseResiduals(matrix, some, targets)


class LinearSystem:
    """Linear ridge with an intercept that is not penalised, on the smaller of the two Gram matrices."""

    def __init__(self, rows: Array, device: str) -> None:
        self.rows, self.device = rows, device
        self.entry_cost = 2 * min(rows.shape)

    @cached_property
    def _gram(self) -> Array:
        return inner(self.rows, self.rows, self.device)

    def refit_cost(self, train: int, alphas: int) -> float:
        features = self.rows.shape[1]
        return _solving_cost(min(train, features), alphas) + (train * features**2 if train > features else 0)

    def residuals_cost(self, alphas: int) -> float:
        rank = min(self.rows.shape)
        return _solving_cost(rank, _CHOLESKYS_PER_EIGENPROBLEM) + 3 * len(self.rows) * rank**2

    def refit(self, train: Array, held: Array, roots: Array, targets: Array, alphas: Array) -> Array:
        """(alphas, held, columns) predictions from the `train` rows, which `roots` and `targets` follow."""
        shares = (roots**2 / np.sum(roots**2)).astype(self.rows.dtype)
        if len(train) <= self.rows.shape[1]:
            matrix, cross = _block(self._gram, train, train), _block(self._gram, held, train)
            # Centring the rows on their weighted mean, done on their inner products.
            with_mean = shares @ matrix
            for products in (matrix, cross):
                products -= with_mean
                products -= (products @ shares)[:, None]
            return _weighted_predictions(matrix, cross, roots, targets, alphas)
        weighted = self.rows[train]
        centre = shares @ weighted
        weighted -= centre
        weighted *= roots[:, None].astype(weighted.dtype)
        right = weighted.T @ targets.astype(weighted.dtype)
        return _predictions(
            inner(weighted.T, weighted.T, self.device), self.rows[held] - centre, right, alphas
        )

    def residuals(self, roots: Array, targets: Array, alphas: Array) -> Iterator[LowRankResiduals]:
        """The residual matrices of all rows, for a few of the penalties at a time."""
        weighted = (self.rows - np.average(self.rows, axis=0, weights=roots**2)) * roots[:, None]
        variances, vectors, is_wide = smaller_spectrum(weighted, self.device)
        if not is_wide:
            vectors = weighted @ (vectors / np.sqrt(variances))
        # The intercept is one more direction, which every penalty fits in full.
        vectors = np.column_stack([vectors, roots / np.linalg.norm(roots)])
        for some in _in_batches(alphas, targets.size):
            fitted = np.column_stack([variances / (variances + some[:, None]), np.ones(len(some))])
            yield LowRankResiduals(vectors, fitted, targets)


def smaller_spectrum(centred: Array, device: str) -> tuple[Array, Array, bool]:
    """The eigenvalues above zero and eigenvectors of the smaller Gram matrix, and whether it is the rows'."""
    is_wide = len(centred) < centred.shape[1]
    side = centred if is_wide else centred.T
    variances, vectors = np.linalg.eigh(inner(side, side, device))
    kept = variances > 1e-12 * variances[-1]
    return variances[kept], vectors[:, kept], is_wide


def _block(matrix: Array, rows: Array, columns: Array) -> Array:
    return matrix[rows].take(columns, axis=1)  # twice as fast as indexing both axes at once


def _in_batches(alphas: Array, values_each: int) -> list[Array]:
    step = max(_STACKED_VALUES // values_each, 1)
    return [alphas[start : start + step] for start in range(0, len(alphas), step)]


def _solving_cost(size: int, alphas: int) -> float:
    return min(alphas, _CHOLESKYS_PER_EIGENPROBLEM) * size**3 / 3


def _weighted_predictions(matrix: Array, cross: Array, roots: Array, targets: Array, alphas: Array) -> Array:
    roots = roots.astype(matrix.dtype)
    matrix *= roots
    matrix *= roots[:, None]
    cross *= roots
    return _predictions(matrix, cross, targets.astype(matrix.dtype), alphas)


def _predictions(matrix: Array, left: Array, right: Array, alphas: Array) -> Array:
    """left (matrix + alpha I)^-1 right, for each alpha."""
    results = np.empty((len(alphas), len(left), right.shape[1]), matrix.dtype)
    is_near_singular = alphas.min() < np.finfo(np.float64).eps * len(matrix) * np.trace(matrix)
    if len(alphas) > _CHOLESKYS_PER_EIGENPROBLEM or is_near_singular:
        variances, vectors = np.linalg.eigh(matrix)
        kept = variances > 1e-12 * variances[-1]
        left, right = left @ vectors[:, kept], vectors[:, kept].T @ right
        for result, alpha in zip(results, alphas.tolist(), strict=True):
            result[:] = (left / (variances[kept] + alpha)) @ right
        return results
    for result, alpha in zip(results, alphas.tolist(), strict=True):
        if len(left) < right.shape[1]:
            result[:] = penalised_solve(matrix.copy(), alpha, 1.0, left.T).T @ right
        else:
            result[:] = left @ penalised_solve(matrix.copy(), alpha, 1.0, right)
    return results
