"""The candidates that are tried on images where the config has no search."""

from scatcli.config.schema import Choices
from scatcli.modalities.images.recipe import ImageRecipe
from scatcli.modalities.images.sizes import median_size, usual_size
from scatcli.modalities.survey import Survey
from scatcli.sources.dataset import Task
from scatcli.transforms.wavelet2d.settings import largest_scale

_MOST_KERNEL_SAMPLES = 70_000  # kernel ridge's time grows with the square
_LARGEST_GLYPH = 64  # pixels; larger images are not tried deskewed


def default_search(base: ImageRecipe, survey: Survey, task: Task) -> list[Choices]:
    usual = usual_size(survey, base.preprocess)
    coarse = min(max(largest_scale(usual) - 2, 2), largest_scale(usual))
    linear = "affine" if task == "classification" else "ridge"
    shared: Choices = {
        "model.kind": [linear, "kernel_ridge"][: 1 + (len(survey.keys) <= _MOST_KERNEL_SAMPLES)]
    }
    if survey.shapes[:, 0].max() == 3:
        shared["preprocess.color"] = ["grey", "channels"]
    objects = {
        "transform.pooling": "grid",
        "transform.J": sorted({max(coarse - 1, 0), coarse}),
        "normalize": "sqrt",
        "preprocess.size": [list(usual)],
        "preprocess.deskew": [False, True] if max(usual) <= _LARGEST_GLYPH else False,
    }
    textures = {
        "transform.pooling": "global",
        "transform.J": min(5, max(largest_scale(median_size(survey, base.preprocess)) - 1, 0)),
        "transform.equal_scales": True,
        "normalize": "sqrt",
        "preprocess.standardize": [False, True],
    }
    if base.wavelet is None:
        return [shared | {"preprocess.size": [list(usual)]}]
    return [objects | shared, textures | shared] if base.needs_one_size else [textures | shared]
