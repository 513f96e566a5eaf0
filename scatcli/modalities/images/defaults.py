"""The candidates that are stacked on images where the config has no search.

They depend on the images' size, channels and number, and on nothing else.
"""

from scatcli.config.schema import Choices
from scatcli.modalities.images.recipe import ImageRecipe
from scatcli.modalities.images.sizes import median_size, usual_size
from scatcli.modalities.survey import Survey
from scatcli.sources.dataset import Task
from scatcli.transforms.wavelet2d.settings import largest_scale

_LARGEST_GLYPH = 64  # pixels; larger images are reduced to this for a grid, and are not tried deskewed
_ZOOMS = (0.5, 0.71, 0.35)  # where only some fit in `_MOST_COPIED_ROWS`, the first are the most useful
_MOST_COPIED_ROWS = 2000
_WARPED_COPIES = 7
_SMALLEST_ZOOMED_SIDE = 32
_MANY_SAMPLES = 5000  # from here a kernel model gets principal components, as its cost is mostly products
_COMPONENTS = 256
_MOST_KERNEL_SAMPLES = 70_000  # its time grows with the square
# Gamma and alpha of the three kernel models. Each point costs one factorisation.
_POINTS = {
    "classification": ((0.5, 0.01), (0.25, 3.0), (0.04, 0.12)),
    "regression": ((0.1, [0.1, 0.003]), (0.25, 1.0), (0.02, [0.1, 0.003])),
}


def default_search(base: ImageRecipe, chosen: set[str], survey: Survey, task: Task) -> list[Choices]:
    close, smooth, flat, linear = _models(len(survey.keys), task)
    has_colour = survey.shapes[:, 0].max() == 3 and "preprocess.color" not in chosen
    colour: Choices = {"preprocess.color": "channels"} if has_colour else {}
    usual = usual_size(survey, base.preprocess)
    size = usual if "preprocess.size" in chosen else tuple(min(side, _LARGEST_GLYPH) for side in usual)
    if base.wavelet is None:
        sized = {"preprocess.size": [list(usual)]} if base.needs_one_size else {}
        return [sized | colour | model for model in (close, smooth, linear)]

    blocks = []
    if base.needs_one_size:
        largest = largest_scale((size[0], size[1]))
        grid = {"transform.pooling": "grid", "transform.J": min(max(largest - 2, 2), largest)}
        grid["preprocess.size"] = [list(size)]
        blocks += [grid | colour | {"normalize": "log_standardize"} | model for model in (close, smooth)]
        roots = grid | {"normalize": "sqrt"}
        if max(usual) <= _LARGEST_GLYPH:
            upright = roots | {"preprocess.deskew": True, "transform.sigma_phi": 0.5}
            warped = {"augment.copies": _WARPED_COPIES, "augment.max_rows": _MOST_COPIED_ROWS}
            blocks += [upright | warped | close, upright | linear]
        blocks.append(roots | colour | close)
    if "transform.pooling" in chosen and base.needs_one_size:
        return blocks

    whole, zoomed = _whole_image(base, survey)
    if not base.can_be_summarised or "normalize" in chosen:
        logs = whole | zoomed | colour | {"normalize": "log_standardize"}
        return [logs | close, logs | smooth, logs | {"normalize": "sqrt"} | linear, *blocks]
    whole["normalize"] = "standardize"
    oriented, invariant = (whole | {"summary": name} for name in ("oriented", "rotation_invariant"))
    statistics = whole | {"summary": "statistics"}
    summaries = [oriented | zoomed | close, oriented | zoomed | smooth]
    summaries += [invariant | zoomed | close, invariant | zoomed | linear]
    summaries += [statistics | colour | close, statistics | colour | flat]
    summaries.append(whole | {"summary": "brightness"} | colour | close | {"model.alpha": 0.1})
    return summaries + ([oriented | colour | close] if has_colour else []) + blocks


def _models(samples: int, task: Task) -> tuple[Choices, Choices, Choices, Choices]:
    """Three kernel models (close, smooth and nearly flat), then a linear one."""
    linear: Choices = {"model.kind": "affine" if task == "classification" else "ridge"}
    if samples > _MOST_KERNEL_SAMPLES:
        return linear, linear, linear, linear
    kernel: Choices = {"model.kind": "kernel_ridge"} | (
        {"components": _COMPONENTS} if samples > _MANY_SAMPLES else {}
    )
    points = _POINTS[task]
    close, smooth, flat = (kernel | {"model.gamma": gamma, "model.alpha": alpha} for gamma, alpha in points)
    return close, smooth, flat, linear


def _whole_image(base: ImageRecipe, survey: Survey) -> tuple[Choices, Choices]:
    """The keys that pool over the whole image, and those that add its zooms as copies."""
    shorter, longer = median_size(survey, base.preprocess)
    scales = min(3 if longer <= _LARGEST_GLYPH else 4, max(largest_scale((shorter, longer)) - 1, 1))
    whole = {"transform.pooling": "global", "transform.J": scales, "transform.equal_scales": True}
    zooms = [zoom for zoom in _ZOOMS if zoom * shorter >= _SMALLEST_ZOOMED_SIDE]
    zoomed = {"augment.scales": [zooms], "augment.average": True, "augment.max_rows": _MOST_COPIED_ROWS}
    return whole, zoomed if zooms else {}
