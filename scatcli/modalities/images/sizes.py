"""The sizes of a data set's images, and the scale at which they are worked on."""

import math
from typing import Any

import numpy as np

from scatcli.modalities.images.recipe import Preprocess
from scatcli.modalities.survey import Survey
from scatcli.transforms.wavelet2d.settings import Shape

WORKING_SIDE = 256  # images up to the area of a square of this side are left as they are
# Larger ones are reduced by this factor, but to the area of a square whose side is within these limits.
_REDUCTION, _REDUCED_SIDES = 0.625, (224, 350)
_USABLE_SIDE = 64  # the shorter side is not reduced below this
_DIFFERENT_CAMERAS = 3  # where sizes differ by more than this factor, they say nothing of the scale


def usual_size(survey: Survey, preprocess: Preprocess | None = None) -> Shape:
    """The most frequent size after any resizing or, among equally frequent ones, the middle one."""
    counts: dict[Shape, int] = {}
    for (_, height, width), _, count in survey.distinct_shapes:
        size = preprocess.resized((height, width)) if preprocess else (height, width)
        counts[size] = counts.get(size, 0) + count
    most = max(counts.values())
    tied = sorted((size for size, count in counts.items() if count == most), key=math.prod)
    return tied[len(tied) // 2]


def median_size(survey: Survey, preprocess: Preprocess) -> Shape:
    """The median shorter and longer side after resizing. A few odd images do not move it."""
    shorter, longer = np.median(np.sort(survey.shapes[:, 1:], axis=1), axis=0)
    return preprocess.resized((int(shorter), int(longer)))


def reduction(survey: Survey) -> dict[str, Any]:
    """Dotted keys that bring large images down to a workable size.

    One factor for all keeps a texture's scale, in training and in prediction.
    """
    shorter, longer = np.sort(survey.shapes[:, 1:], axis=1).T
    small, typical, large = np.quantile(np.sqrt(shorter * longer), (0.1, 0.5, 0.9), method="nearest")
    if large <= WORKING_SIDE:
        return {}
    if large > _DIFFERENT_CAMERAS * small:
        aspect = np.median(longer / shorter)
        return {"preprocess.max_side": max(WORKING_SIDE, round(_USABLE_SIDE * aspect))}
    scale = max(np.clip(_REDUCTION * typical, *_REDUCED_SIDES) / typical, _USABLE_SIDE / np.median(shorter))
    # Rounded, so that a few more images seldom change it, and the cache stays valid.
    scale = 2 ** (round(4 * math.log2(scale)) / 4)
    return {"preprocess.scale": float(f"{scale:.3g}")} if scale < 1 else {}
