"""The scikit-learn face of the wavelet scattering of volumes."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.transforms.engine.stacks import Stack, in_given_order, stacks_by_shape
from scatcli.transforms.wavelet3d.settings import DIRECTIONS, VolumeWaveletParameters

_MOST_COLOURS = 4  # an axis this short is far more likely to hold colours than columns


@dataclass(eq=False, repr=False)
class WaveletScattering3D(TransformerMixin, BaseEstimator, VolumeWaveletParameters):
    """Wavelet scattering of volumes, with Morlet wavelets or the solid harmonics of Eickenberg et al.

    `coefficients` maps (n, D, H, W) or (n, channels, D, H, W) volumes to (n, paths, d, h, w), and
    `transform` flattens that to (n, features). Neither needs a fit.

    Parameters
    ----------
    device : str, default 'cpu'
        "cpu" for the compiled kernel, or a torch device such as "cuda".

    Attributes
    ----------
    volume_shape_ : tuple of int
        The (channels, D, H, W) of one volume, as `fit` saw it.

    Examples
    --------
    >>> import numpy as np
    >>> from scatcli import WaveletScattering3D
    >>> volumes = np.random.default_rng(0).random((5, 32, 32, 20))
    >>> WaveletScattering3D(J=3, order=1).coefficients(volumes).shape
    (5, 40, 4, 4, 3)
    >>> WaveletScattering3D(J=3, wavelet="solid_harmonic", pooling="global").coefficients(volumes).shape
    (5, 55, 1, 1, 1)
    """

    device: str = "cpu"

    @property
    def paths(self) -> Array:
        """(paths, order, 2): each layer's scale, and its row of `directions` or its degree, or else -1."""
        paths = self.settings.wavelet_paths
        labels = np.full((len(paths), self.order, 2), -1)
        for row, path in zip(labels, paths, strict=True):
            row[: len(path)] = np.reshape(path, (-1, 2))
        return labels

    @property
    def powers(self) -> Array:
        """(paths,): the power of the modulus that each path averages."""
        return np.array(self.settings.path_powers)

    @property
    def directions(self) -> Array:
        """(13, 3): the unit vector along (D, H, W) of each Morlet wavelet."""
        return np.array(DIRECTIONS) / np.linalg.norm(DIRECTIONS, axis=1, keepdims=True)

    def coefficients(self, volumes: ArrayLike) -> Array:
        """Map (n, D, H, W) volumes to (n, paths, d, h, w) float32 coefficients. No fit is needed.

        Volumes of shape (n, channels, D, H, W) repeat the paths for each channel. With global pooling,
        `volumes` may be a list of different sizes.
        """
        return self._scatter(_stacks(volumes))

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn only the shape of the (n, [channels,] D, H, W) volumes, which `transform` insists on."""
        shape = _stacks(X)[0].samples.shape[1:]
        self.settings.output_shape(shape[1:])
        self.volume_shape_ = shape
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The coefficients, flattened to (n, features)."""
        stacks = _stacks(X)
        compared = slice(1 if self.settings.pools_globally else None)
        for shape in (stack.samples.shape[1:] for stack in stacks):
            if shape[compared] != getattr(self, "volume_shape_", shape)[compared]:
                raise InputError(
                    f"fitted on volumes of (channels, D, H, W) {self.volume_shape_}, not {shape}: "
                    "keep the channels, and keep the size or fit with pooling='global'"
                )
        coefficients = self._scatter(stacks)
        return coefficients.reshape(len(coefficients), math.prod(coefficients.shape[1:]))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Names such as `j0l3_j2l1[1,2,0]` or `j1l2^0.5[0,0,0]`, in the order of `transform`'s columns."""
        if not hasattr(self, "volume_shape_"):
            raise NotFittedError("the features' names depend on the volumes' size: call fit first")
        channels, *size = self.volume_shape_
        prefixes = [f"c{channel}_" for channel in range(channels)] if channels > 1 else [""]
        cells = [f"[{z},{y},{x}]" for z, y, x in np.ndindex(self.settings.output_shape(size))]
        paths = self.settings.path_names
        return np.array(
            [prefix + path + cell for prefix in prefixes for path in paths for cell in cells], object
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _scatter(self, stacks: list[Stack]) -> Array:
        settings, channels = self.settings, stacks[0].samples.shape[1]
        if any(stack.samples.shape[1] != channels for stack in stacks):
            raise InputError("volumes differ in their number of channels: give them the same")
        if not settings.pools_globally and len({stack.samples.shape[1:] for stack in stacks}) > 1:
            raise InputError("volumes differ in size: give them one size, or use pooling='global'")
        singles = [
            Stack(array.reshape(-1, *array.shape[2:]), numbers.repeat(channels)) for array, numbers in stacks
        ]
        # Each backend takes a while to import, so only the one in use is imported.
        if self.device == "cpu":
            from scatcli.transforms.wavelet3d import cpu_backend

            outputs = cpu_backend.TRANSFORM.scatter(settings, singles)
        else:
            from scatcli.transforms.wavelet3d import torch_backend

            outputs = [torch_backend.TRANSFORM.scatter(settings, stack, self.device) for stack in singles]
        outputs = [output.reshape(-1, channels * output.shape[1], *output.shape[2:]) for output in outputs]
        return in_given_order(stacks, outputs)


def _stacks(volumes: Any) -> list[Stack]:
    """Stacks of shape (n, channels, D, H, W)."""
    stacks = stacks_by_shape(volumes)
    for array, _ in stacks:
        if array.ndim not in (4, 5) or 0 in array.shape[1:] or array.dtype.kind not in "buif":
            raise InputError(
                "expected real volumes of shape (n, D, H, W) or (n, channels, D, H, W), "
                f"not {array.dtype} of shape {array.shape}"
            )
        if array.ndim == 5 and array.shape[4] <= _MOST_COLOURS < array.shape[1]:
            raise InputError(
                f"volumes of shape {array.shape} seem to have their channels last: pass "
                "(n, channels, D, H, W), as np.moveaxis(volumes, -1, 1) gives"
            )
    return [Stack(array[:, None] if array.ndim == 4 else array, numbers) for array, numbers in stacks]
