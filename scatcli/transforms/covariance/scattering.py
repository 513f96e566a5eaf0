"""The covariance scattering transform as a scikit-learn transformer."""

from copy import copy
from typing import Any, Self

import numpy as np
import psutil
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.transforms.covariance.cascade import Cascade
from scatcli.transforms.covariance.parameters import FAMILIES, CovarianceParameters
from scatcli.transforms.covariance.tree import active_paths, full_tree, pad_paths, pruned_tree, unpad_paths

MAX_COLUMNS = 5_000

_FLOATS = [np.float64, np.float32]
_ROUNDING_STEPS = 16  # a difference of so many floating-point steps is taken for rounding
_NEGLIGIBLE_GAIN = 1e-14


class CovarianceScattering(TransformerMixin, BaseEstimator, CovarianceParameters):
    """Wavelets of the covariance matrix, alternated with the modulus. Fitting needs no labels.

    J counts h_0 too. The "normalized" operator puts the largest variance at the top of the spectrum,
    and the "inverted" one at the bottom.

    Attributes
    ----------
    paths_ : (paths, order) filter indices, padded with -1; by depth, then lexicographically.
    spectrum_ : (regions,) the operator's eigenvalues in [0, gamma_], by rising variance.
    filters_ : (J, regions, regions) the matrices H_j.
    active_ : (paths,) False for the paths that are zero for every input.
    mean_, gain_ : (regions,) the scaling (x - mean_) * gain_. A constant column has no gain.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 8))
    >>> CovarianceScattering(J=3, order=2).fit(X).coefficients(X).shape
    (100, 13, 8)
    """

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the scaling, the covariance and the tree from (rows, regions) values."""
        self.checked()
        paths = full_tree(self.J, self.order) if self.prune is None else None
        values = validate_data(self, X, dtype=_FLOATS, ensure_min_samples=2)
        if values.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"covariance scattering takes at most {MAX_COLUMNS:,} columns, not {values.shape[1]:,}; "
                "select fewer"
            )
        self._fit_scaling(values)
        x = self._scaled(values, np.float64)
        family = FAMILIES[self.wavelet](self.J)
        self.gamma_ = family.gamma
        eigenvectors = self._fit_spectrum(x)
        self.shape_ = family.fit_shape(self.spectrum_, eigenvectors, len(x))
        self._fit_filters(eigenvectors)
        paths = paths or pruned_tree(self.filters_, x, self.order, self.prune or 0)
        self.paths_ = pad_paths(paths, self.order)
        self.active_ = active_paths(self.filters_, paths)
        return self

    def reestimate(self, X: ArrayLike) -> Self:
        """A copy whose covariance comes from X. The scaling, the wavelets' shape and the tree stay."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=_FLOATS, reset=False, ensure_min_samples=2)
        other = copy(self)
        other._fit_filters(other._fit_spectrum(self._scaled(values, np.float64)))
        other.active_ = active_paths(other.filters_, unpad_paths(self.paths_))
        return other

    def coefficients(self, X: ArrayLike) -> Array:
        """(rows, paths, regions), or (rows, paths, 1) with mean aggregation. float32 stays float32."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=_FLOATS, reset=False)
        averaged = self.aggregation == "mean"
        out = _allocate((len(values), len(self.paths_), 1 if averaged else values.shape[1]), values.dtype)
        active, silent = np.flatnonzero(self.active_), np.flatnonzero(~self.active_)
        cascade = Cascade(self.filters_.astype(values.dtype, copy=False), unpad_paths(self.paths_[active]))
        places = np.split(active, np.cumsum(cascade.sizes)[:-1])
        rounding = _ROUNDING_STEPS * np.finfo(values.dtype).eps

        def scatter(rows: slice) -> None:
            x = self._scaled(values[rows], values.dtype)
            out[rows, silent] = 0
            for depth, (place, z) in enumerate(zip(places, cascade.signals(x), strict=True)):
                if depth and self.singular_:
                    # A filter may pass only directions in which the fitting rows do not vary. What comes
                    # through it is then rounding noise, which is set to zero.
                    z *= z > rounding * np.linalg.norm(x, axis=1)[:, None, None]
                out[rows, place] = z.mean(axis=2, keepdims=True) if averaged else z

        cascade.map_blocks(scatter, values)
        return out

    def transform(self, X: ArrayLike) -> Array:
        """The coefficients as (rows, features), regions fastest."""
        coefficients = self.coefficients(X)
        return coefficients.reshape(len(coefficients), -1)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Names such as `S(0,2):lh_cuneus`: the path's filters in order, then the region or `mean`."""
        check_is_fitted(self)
        regions = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(
            [
                f"S({','.join(map(str, path))}):{region}"
                for path in unpad_paths(self.paths_)
                for region in (["mean"] if self.aggregation == "mean" else regions)
            ],
            dtype=object,
        )

    def responses(self, x: ArrayLike) -> Array:
        """(J, len(x)): each filter's gain at the eigenvalues x, which lie in [0, gamma_]."""
        gains = FAMILIES[self.wavelet](self.J, self.shape_).responses(np.atleast_1d(np.asarray(x, float)))
        return np.where(gains < _NEGLIGIBLE_GAIN, 0, gains)

    def frame_bounds(self) -> tuple[float, float]:
        """The tightest A and B with A^2 |x|^2 <= sum_j |H_j x|^2 <= B^2 |x|^2."""
        check_is_fitted(self)
        gains = np.linalg.norm(self.responses(self.spectrum_), axis=0)
        return float(gains.min()), float(gains.max())

    def lipschitz_bounds(self) -> Array:
        """(J,) constants P_j with |H_j(T') - H_j(T)|_F <= P_j |T' - T|_F, for the operators T and T'.

        Each is the steepest slope of h_j on a fine grid, plus 1% for what the grid misses.
        """
        check_is_fitted(self)
        grid = self.gamma_ * np.sin(np.linspace(0, np.pi / 2, 20_001)) ** 2  # filters are narrow at the ends
        return 1.01 * np.max(np.abs(np.diff(self.responses(grid))) / np.diff(grid), axis=1)

    def stability_bound(self, other: Self) -> float:
        """K with |Phi(x) - Phi'(x)| <= K |x| for every scaled row x, where `other` is a `reestimate`."""
        check_is_fitted(self)
        change = np.linalg.norm(self.filters_ - other.filters_, ord=2, axis=(1, 2)).max()
        gain = max(side.responses(side.spectrum_).max() for side in (self, other))
        depths = np.sum(self.paths_[1:] >= 0, axis=1)
        return float(change * np.linalg.norm(depths * gain ** (depths - 1)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _fit_scaling(self, values: Array) -> None:
        self.mean_, self.gain_ = np.zeros(values.shape[1]), np.ones(values.shape[1])
        if self.standardize:
            self.mean_ = values.mean(axis=0, dtype=np.float64)
            spread = values.std(axis=0, dtype=np.float64)
            rounding = _ROUNDING_STEPS * np.finfo(values.dtype).eps * np.abs(self.mean_)
            varies = (np.ptp(values, axis=0) > rounding) & (spread > 0)
            self.gain_ = np.divide(1, spread, out=np.zeros_like(spread), where=varies)

    def _scaled(self, values: Array, dtype: Any) -> Array:
        scaled = values - self.mean_
        scaled *= self.gain_
        return scaled.astype(dtype, copy=False)

    def _fit_spectrum(self, x: Array) -> Array:
        """Set the operator's eigenvalues, and return its eigenvectors as columns."""
        centred = x - x.mean(axis=0)
        variances, eigenvectors = np.linalg.eigh(centred.T @ centred)
        ratios = variances / (variances[-1] or 1)
        ratios[ratios < len(ratios) * np.finfo(float).eps] = 0
        self.singular_ = bool(ratios[0] == 0)
        self.spectrum_ = self.gamma_ * (1 - ratios if self.operator == "inverted" else ratios)
        return eigenvectors

    def _fit_filters(self, eigenvectors: Array) -> None:
        self.filters_ = (eigenvectors * self.responses(self.spectrum_)[:, None, :]) @ eigenvectors.T


def _allocate(shape: tuple[int, int, int], dtype: np.dtype[Any]) -> Array:
    needed, memory = np.prod(shape, dtype=float) * dtype.itemsize, psutil.virtual_memory().total
    if needed > memory:
        raise InputError(
            f"the coefficients need {needed / 1e9:,.0f} GB, and this machine has {memory / 1e9:,.0f} GB; "
            "lower J or order, prune, or use aggregation 'mean'"
        )
    return np.empty(shape, dtype)
