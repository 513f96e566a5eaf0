"""The candidates that are stacked on volumes where the config has no search.

They depend on the volumes' size, and on nothing else.
"""

import math

import numpy as np

from scatcli.arrays import Array
from scatcli.config.schema import Choices
from scatcli.modalities.volumes.recipe import VolumeRecipe
from scatcli.transforms.engine.settings import largest_scale

# Larger volumes are reduced to about as many voxels as a cube of this side has.
_TEXTURE_SIDE = 112
_LAYOUT_SIDE = 32
_VOXELS_SIDE = 16
_SLIGHT_REDUCTION = 1.25  # not worth its blur
_MOST_TEXTURE_SCALES = 4
_CELLS_A_SIDE = 4

_LOGARITHMS: Choices = {"normalize": "log_standardize"}
_KERNEL: Choices = {"model.kind": "kernel_ridge", "model.gamma": 0.1, "model.alpha": [0.03, 1.0]}
_CLOSE_KERNEL: Choices = {"model.kind": "kernel_ridge", "model.gamma": 0.5, "model.alpha": 0.1}


def default_search(base: VolumeRecipe, chosen: set[str], size: Array, spacing: float) -> list[Choices]:
    """`size` is the volumes' median, in voxels of `spacing`."""
    fine, fine_size = _reduction(base, size, spacing, _TEXTURE_SIDE)
    coarse, coarse_size = _reduction(base, size, spacing, _LAYOUT_SIDE)
    if base.wavelet is None:
        keys = fine if base.summary == "intensity" else coarse | {"normalize": "none"}
        return [keys | _KERNEL, keys | _CLOSE_KERNEL]

    # An MRI's brightness is arbitrary, and a CT's is a measurement. So wavelets see standardised volumes,
    # and two other candidates see the stored values. The stack keeps those only where they help.
    blocks = _textures(fine_size, fine, summarise=not chosen & {"normalize", "summary"})
    blocks += _layouts(coarse_size, coarse)
    blocks = [block | {"preprocess.standardize": True} for block in blocks]
    if "transform.kind" in chosen:
        return blocks
    voxels = _reduction(base, size, spacing, _VOXELS_SIDE)[0] | {"normalize": "none"}
    intensity = fine | {"summary": "intensity", "normalize": "standardize"}
    return blocks + [{"transform.kind": "none"} | keys | _KERNEL for keys in (voxels, intensity)]


def _textures(size: Array, keys: Choices, summarise: bool) -> list[Choices]:
    """Which patterns a volume holds, wherever they lie."""
    scales = min(max(_most_scales(size) - 1, 1), _MOST_TEXTURE_SCALES)
    keys = keys | {"transform.pooling": "global", "transform.J": scales}
    keys |= {"summary": "ratios", "normalize": "standardize"} if summarise else _LOGARITHMS
    invariant = {"transform.wavelet": "solid_harmonic", "transform.degree": 3} | keys
    oriented = {"transform.wavelet": "morlet", "transform.order": 1} | keys
    return [invariant | _KERNEL, invariant | _CLOSE_KERNEL, oriented | _KERNEL]


def _layouts(size: Array, keys: Choices) -> list[Choices]:
    """What lies where, on a coarse grid and on one twice as fine."""
    scales = min(max(round(math.log2(_side(size) / _CELLS_A_SIDE)), 1), _most_scales(size))
    keys = keys | {"transform.pooling": "grid", "transform.order": 1}
    morlet = {"transform.wavelet": "morlet", "transform.J": scales} | keys | _LOGARITHMS
    harmonic = {"transform.wavelet": "solid_harmonic", "transform.J": max(scales - 1, 1)} | keys
    return [morlet | _KERNEL, morlet | _CLOSE_KERNEL, harmonic | {"normalize": "sqrt"} | _KERNEL]


def _reduction(base: VolumeRecipe, size: Array, spacing: float, side: int) -> tuple[Choices, Array]:
    """The key that reduces the volumes to about a cube of this side, and the size that they then have."""
    preprocess, factor = base.preprocess, _side(size) / side
    if preprocess.frame:
        return {}, np.array(preprocess.frame)
    if preprocess.spacing or factor < _SLIGHT_REDUCTION:
        return {}, size * spacing / (preprocess.spacing or spacing)
    # Rounded, so that a few more volumes seldom change it, and the cache stays valid.
    factor = 2 ** (round(4 * math.log2(factor)) / 4)
    return {"preprocess.spacing": float(f"{factor * spacing:.4g}")}, size / factor


def _side(size: Array) -> float:
    return float(np.cbrt(size.prod()))


def _most_scales(size: Array) -> int:
    return largest_scale([max(round(size.max()), 1)])
