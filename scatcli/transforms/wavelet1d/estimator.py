"""The scikit-learn face of the scattering of signals."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.transforms.engine.stacks import Stack, in_given_order, stacks_by_shape
from scatcli.transforms.wavelet1d.batches import scatter
from scatcli.transforms.wavelet1d.settings import SignalWaveletParameters


@dataclass(eq=False, repr=False)
class WaveletScattering1D(TransformerMixin, BaseEstimator, SignalWaveletParameters):
    """Wavelet scattering of signals (Andén and Mallat, "Deep Scattering Spectrum"), with Kymatio's filters.

    `coefficients` maps (n, length) or (n, channels, length) signals to (n, paths, frames), and `transform`
    flattens that to (n, features). Neither needs a fit.

    Parameters
    ----------
    sample_rate : float, default None
        In hertz. It changes only the unit of `frequencies`.
    device : str, default 'cpu'
        "cpu" for the compiled kernel, or a torch device such as "cuda".

    Attributes
    ----------
    signal_shape_ : tuple of int
        The shape of one signal, as `fit` saw it.

    Examples
    --------
    >>> import numpy as np
    >>> from scatcli import WaveletScattering1D
    >>> signals = np.random.default_rng(0).normal(size=(5, 1000))
    >>> WaveletScattering1D(J=6, Q=8).coefficients(signals).shape
    (5, 126, 16)
    """

    sample_rate: float | None = None
    device: str = "cpu"

    @property
    def paths(self) -> Array:
        """(paths, layers): the number of each layer's wavelet, padded with -1. This is Kymatio's `n`."""
        settings = self.settings
        numbers = np.full((settings.path_count, settings.layers), -1)
        for row, path in zip(numbers, settings.paths, strict=True):
            row[: len(path.filters)] = path.filters
        return numbers

    @property
    def frequencies(self) -> Array:
        """(paths, layers): each wavelet's centre frequency, padded with NaN.

        The unit is hertz given `sample_rate`, and otherwise cycles a sample.
        """
        rate = 1.0 if self.sample_rate is None else self.sample_rate
        if not (isinstance(rate, Real) and 0 < rate < math.inf):
            raise InputError(f"sample_rate cannot be {rate!r}: expected a number greater than 0")
        return self.settings.frequencies() * rate

    @property
    def path_phases(self) -> Array:
        """(paths,): the angle of each phase-aware path in radians, and NaN for the others."""
        numbers = np.array([path.phase for path in self.settings.paths], float)
        return 2 * np.pi * numbers / max(self.phases, 1)

    def coefficients(self, signals: ArrayLike) -> Array:
        """Map (n, length) signals to (n, paths, frames) float32 coefficients. No fit is needed.

        Signals of shape (n, channels, length) repeat the paths for each channel. With global pooling,
        `signals` may be a list of different lengths.
        """
        return self._scatter(_stacks(signals))

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn only the shape of the (n, [channels,] length) signals, which `transform` insists on."""
        self.checked()
        self.signal_shape_ = _stacks(X)[0].samples.shape[1:]
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The coefficients, flattened to (n, features)."""
        stacks = _stacks(X)
        if hasattr(self, "signal_shape_"):
            compared = slice(-1 if self.settings.pools_globally else None)
            for shape in (stack.samples.shape[1:] for stack in stacks):
                if shape[compared] != self.signal_shape_[compared]:
                    raise InputError(
                        f"fitted on signals of shape {self.signal_shape_}, not {shape}: "
                        "keep the channels, and keep the length or fit with pooling='global'"
                    )
        coefficients = self._scatter(stacks)
        return coefficients.reshape(len(coefficients), math.prod(coefficients.shape[1:]))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Names such as `n3_n5[2]`, in the order of `transform`'s columns."""
        if not hasattr(self, "signal_shape_"):
            raise NotFittedError("the features' names depend on the signals' length: call fit first")
        *channels, length = self.signal_shape_
        prefixes = [f"c{channel}_" for channel in range(channels[0])] if channels else [""]
        paths, frames = self.settings.paths, range(*self.settings.output_shape(length))
        return np.array([f"{c}{path.name}[{t}]" for c in prefixes for path in paths for t in frames], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _scatter(self, stacks: list[Stack]) -> Array:
        settings = self.settings
        stacks = [Stack(array[:, None] if array.ndim == 2 else array, numbers) for array, numbers in stacks]
        if len({stack.samples.shape[1] for stack in stacks}) > 1:
            raise InputError("signals differ in their number of channels: give them the same")
        if len(stacks) > 1 and not settings.pools_globally:
            raise InputError("signals differ in length: give them one length, or use pooling='global'")
        return in_given_order(stacks, scatter(settings, stacks, self.device))


def _stacks(signals: Any) -> list[Stack]:
    if isinstance(signals, list | tuple) and len(signals) == 1:
        signals = np.asarray(signals[0])[None]  # a lone recording may be long, so it is not copied
    stacks = stacks_by_shape(signals)
    for array, numbers in stacks:
        if array.ndim not in (2, 3) or array.dtype.kind not in "buif":
            raise InputError(
                "expected real signals of shape (n, length) or (n, channels, length), "
                f"not {array.dtype} of shape {array.shape}"
            )
        if 0 in array.shape[1:]:
            raise InputError(f"signal {min(numbers, default=0)} is empty: remove it")
    return stacks
