"""The scikit-learn face of wavelet scattering."""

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
from scatcli.transforms.wavelet2d.settings import WaveletParameters

_MOST_COLOURS = 4  # an axis this short is far more likely to hold colours than rows


@dataclass(eq=False, repr=False)
class WaveletScattering(TransformerMixin, BaseEstimator, WaveletParameters):
    """Wavelet scattering of images (Bruna and Mallat, "Classification with Scattering Operators").

    `coefficients` maps (n, H, W) or (n, H, W, channels) images to (n, paths, h, w), and `transform`
    flattens that to (n, features). Neither needs a fit.

    Parameters
    ----------
    device : str, default 'cpu'
        "cpu" for the compiled kernel, or a torch device such as "cuda".

    Attributes
    ----------
    image_shape_ : tuple of int
        The shape of one image, as `fit` saw it.

    Examples
    --------
    >>> import numpy as np
    >>> from scatcli import WaveletScattering
    >>> images = np.random.default_rng(0).random((5, 28, 28))
    >>> WaveletScattering(J=3).coefficients(images).shape
    (5, 127, 4, 4)
    """

    device: str = "cpu"

    @property
    def paths(self) -> Array:
        """(paths, order, 2): the scale and orientation of each layer, padded with -1."""
        padded = [[*path, *[(-1, -1)] * (self.order - len(path))] for path in self.settings.paths]
        return np.array(padded, np.int64).reshape(len(padded), self.order, 2)

    def coefficients(self, images: ArrayLike) -> Array:
        """Map (n, H, W) images to (n, paths, h, w) float32 coefficients. No fit is needed.

        Images with any number of channels, (n, H, W, channels), repeat the paths for each channel. With
        global pooling, `images` may be a list of different sizes.
        """
        stacks = _stacks(images)
        differ_in_colour = len({stack.shape[3:] for stack, _ in stacks}) > 1
        if differ_in_colour or (len(stacks) > 1 and not self.settings.pools_globally):
            raise InputError("images differ in shape: give them one size and colour, or use pooling='global'")
        return in_given_order(stacks, self._scatter(stacks))

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn only the shape of the (n, H, W[, channels]) images, which `transform` insists on."""
        stack, _ = _stacks(X)[0]
        self.settings.output_shape(stack.shape[1:3])
        self.image_shape_ = stack.shape[1:]
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The coefficients, flattened to (n, features)."""
        if hasattr(self, "image_shape_"):
            compared = slice(2 if self.settings.pools_globally else 0, None)
            for stack, _ in _stacks(X):
                if stack.shape[1:][compared] != self.image_shape_[compared]:
                    raise InputError(
                        f"fitted on images of shape {self.image_shape_}, not {stack.shape[1:]}: "
                        "resize them, or fit with pooling='global'"
                    )
        coefficients = self.coefficients(X)
        return coefficients.reshape(len(coefficients), math.prod(coefficients.shape[1:]))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Names such as `j0l3_j2l1[1,2]`, in the order of `transform`'s columns."""
        if not hasattr(self, "image_shape_"):
            raise NotFittedError("the features' names depend on the images' size: call fit first")
        height, width, *channels = self.image_shape_
        prefixes = [f"c{channel}_" for channel in range(channels[0])] if channels else [""]
        paths = ["_".join(f"j{j}l{angle}" for j, angle in path) or "mean" for path in self.settings.paths]
        cells = list(np.ndindex(self.settings.output_shape((height, width))))
        return np.array([f"{c}{path}[{y},{x}]" for c in prefixes for path in paths for y, x in cells], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _scatter(self, stacks: list[Stack]) -> list[Array]:
        settings, planes = self.settings, [_planes(stack) for stack in stacks]
        # Each backend takes a while to import, so only the one in use is imported.
        if self.device == "cpu":
            from scatcli.transforms.wavelet2d.cpu_backend import scatter

            outputs = scatter(settings, planes)
        else:
            from scatcli.transforms.wavelet2d.torch_backend import TRANSFORM

            outputs = [TRANSFORM.scatter(settings, stack, self.device) for stack in planes]
        paths = math.prod(stacks[0].samples.shape[3:]) * settings.path_count
        return [
            output.reshape(len(stack.samples), paths, *output.shape[2:])
            for stack, output in zip(stacks, outputs, strict=True)
        ]


def _planes(stack: Stack) -> Stack:
    """Each channel of each image as an image of its own."""
    images, numbers = stack
    if images.ndim == 3:
        return stack
    return Stack(np.moveaxis(images, 3, 1).reshape(-1, *images.shape[1:3]), numbers.repeat(images.shape[3]))


def _stacks(images: Any) -> list[Stack]:
    stacks = stacks_by_shape(images)
    for array, _ in stacks:
        if array.ndim not in (3, 4) or 0 in array.shape[1:] or array.dtype.kind not in "buif":
            raise InputError(
                "expected real images of shape (n, H, W) or (n, H, W, channels), "
                f"not {array.dtype} of shape {array.shape}"
            )
        if array.ndim == 4 and array.shape[1] <= _MOST_COLOURS < array.shape[3]:
            raise InputError(
                f"images of shape {array.shape} seem to have their channels first: pass (n, H, W) or "
                "(n, H, W, channels), as np.moveaxis(images, 1, -1) gives"
            )
    return stacks
