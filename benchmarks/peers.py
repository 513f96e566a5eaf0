"""The other libraries' transforms, each as a function of a stack of images."""

import sys
import types
from collections.abc import Callable
from functools import cache
from importlib.resources import files

import numpy as np
import torch
from kymatio.scattering2d.frontend import base_frontend
from kymatio.scattering2d.frontend.numpy_frontend import ScatteringNumPy2D
from kymatio.scattering2d.frontend.torch_frontend import ScatteringTorch2D

Transform = Callable[[np.ndarray], object]

# Making the filters takes seconds, and both front ends make the same ones.
base_frontend.filter_bank = cache(base_frontend.filter_bank)


def _without_gradients(module: torch.nn.Module, device: str) -> Transform:
    module = module.to(device)

    def transform(images: np.ndarray) -> object:
        with torch.inference_mode():
            return module(torch.from_numpy(images).to(device)).cpu()

    return transform


@cache
def kymatio_module(shape: tuple[int, int], J: int, orientations: int, order: int) -> torch.nn.Module:
    return ScatteringTorch2D(J=J, shape=shape, L=orientations, max_order=order)


@cache
def kymatio(
    shape: tuple[int, int], J: int, orientations: int, order: int, device: str
) -> dict[str, Transform]:
    front_ends = {"torch": _without_gradients(kymatio_module(shape, J, orientations, order), device)}
    if device == "cpu":
        front_ends["NumPy"] = ScatteringNumPy2D(J=J, shape=shape, L=orientations, max_order=order)
    return front_ends


def dtcwt(device: str) -> Transform:
    # pytorch_wavelets reads its filters through pkg_resources, which setuptools has dropped.
    sys.modules["pkg_resources"] = types.SimpleNamespace(
        resource_stream=lambda package, name: (files(package) / name).open("rb")
    )
    from pytorch_wavelets import ScatLayerj2

    layer = _without_gradients(ScatLayerj2(), device)
    return lambda images: layer(images[:, None])
