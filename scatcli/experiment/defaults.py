"""What we choose where the config is silent, from the images' shapes or the table's task."""

import logging
from typing import Any

from scatcli.config.blocks import as_blocks, flattened, pinned
from scatcli.config.keys import Tree, applies, assigned
from scatcli.config.recipe import Recipe
from scatcli.config.schema import Block
from scatcli.experiment.inputs import ImageInputs, Inputs
from scatcli.modalities.images.preprocess import resized_shape
from scatcli.sources.dataset import Task
from scatcli.transforms.wavelet2d.settings import Shape, largest_scale

log = logging.getLogger(__name__)

MAX_SIDE = 256
MAX_FEATURES = 50_000
_MOST_KERNEL_SAMPLES = {"kernel_ridge": 70_000, "svm": 12_000}  # their time grows with the square
_LARGEST_GLYPH = 64  # pixels; larger images are not tried deskewed


def with_reduction(tree: Tree, images: ImageInputs) -> Tree:
    """Reduce large photos, unless the user chose a size."""
    if {"size", "max_side"} & tree.get("preprocess", {}).keys():
        return tree
    if images.shapes.max() > MAX_SIDE:
        log.info("Images are reduced to %d px on the longer side (preprocess.max_side).", MAX_SIDE)
    return assigned(tree, {"preprocess.max_side": MAX_SIDE})


def common_size(recipe: Recipe, images: ImageInputs, always: bool) -> Shape | None:
    """The size to give every image, if the recipe needs one: the most frequent after any reduction."""
    if not recipe.needs_one_size or recipe.preprocess.size is not None:
        return None
    counts = _shape_counts(images, None, recipe.preprocess.max_side)
    return _most_frequent(counts) if always or len(counts) > 1 else None


def _shape_counts(images: ImageInputs, size: Any, max_side: int | None) -> dict[Shape, int]:
    counts: dict[Shape, int] = {}
    for stored, _, count in images.distinct_shapes:
        shape = resized_shape(stored, size, max_side)
        counts[shape] = counts.get(shape, 0) + count
    return counts


def _most_frequent(counts: dict[Shape, int]) -> Shape:
    most = max(counts.values())
    tied = sorted((shape for shape, count in counts.items() if count == most), key=lambda s: s[0] * s[1])
    return tied[len(tied) // 2]


def default_search(tree: Tree, base: Recipe, inputs: Inputs, task: Task) -> list[Block]:
    """Candidates for the keys that `tree` leaves open."""
    blocks = (
        _image_search(base, inputs, task) if isinstance(inputs, ImageInputs) else _table_search(inputs, task)
    )
    chosen = flattened({name: value for name, value in tree.items() if name in Recipe.model_fields})
    if tree.get("model"):
        chosen["model.kind"] = base.model.kind
    if not base.needs_one_size:
        chosen["transform.pooling"] = "global"
    kinds = {"transform": {"kind": base.transform.kind}}
    blocks = pinned(as_blocks("search", blocks), chosen)
    return [{k: v for k, v in block.items() if applies(k, kinds) and k not in chosen} for block in blocks]


def _image_search(base: Recipe, images: ImageInputs, task: Task) -> list[Block]:
    counts = _shape_counts(images, base.preprocess.size, base.preprocess.max_side)
    usual = _most_frequent(counts)
    coarse = min(max(largest_scale(usual) - 2, 2), largest_scale(usual))
    shared = {"model.kind": _models(images, task, "kernel_ridge")}
    if images.has_colour:
        shared["preprocess.color"] = ["grey", "channels"]
    objects = {
        "transform.pooling": "grid",
        "transform.J": sorted({max(coarse - 1, 0), coarse}),
        "normalize": "sqrt",
        "preprocess.deskew": [False, True] if max(usual) <= _LARGEST_GLYPH else False,
    }
    textures = {
        "transform.pooling": "global",
        "transform.J": min(5, max(largest_scale(usual) - 1, 0), *map(largest_scale, counts)),
        "transform.equal_scales": True,
        "normalize": "sqrt",
        "preprocess.standardize": [False, True],
    }
    return [objects | shared, textures | shared] if base.transform.kind == "wavelet" else [shared]


def _models(inputs: Inputs, task: Task, kernel_model: str) -> list[str]:
    linear = "affine" if task == "classification" else "ridge"
    return [linear, kernel_model] if len(inputs.keys) <= _MOST_KERNEL_SAMPLES[kernel_model] else [linear]


def _table_search(inputs: Inputs, task: Task) -> list[Block]:
    return [
        {
            "model.kind": _models(inputs, task, "svm"),
            "transform.wavelet": ["diffusion", "hann_warped"],
            "transform.operator": ["normalized", "inverted"],
        }
    ]
