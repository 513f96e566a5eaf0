"""Which encoders an image recipe takes, for the image itself and for each of its copies."""

from dataclasses import replace

from scatcli.modalities.encoder import Encoder, Encoding
from scatcli.modalities.images.encoder import ImageEncoder, RandomWarp
from scatcli.modalities.images.recipe import ImageRecipe
from scatcli.modalities.images.summary import SummaryEncoder


def image_encoding(recipe: ImageRecipe, channels: int, device: str) -> Encoding:
    """`channels` is how many the images have where they are transformed apart."""
    channels = channels if recipe.preprocess.color == "channels" else 1
    plain, augment = ImageEncoder(recipe.preprocess, recipe.wavelet, channels, device=device), recipe.augment
    sizes = augment.thickness, augment.distortion, augment.rotation, augment.shift
    variants = [plain, *(replace(plain, zoom=scale) for scale in augment.scales)]
    variants += [
        replace(plain, warp=RandomWarp(augment.seed, copy, *sizes)) for copy in range(augment.copies)
    ]
    encoders: list[Encoder] = [
        v if recipe.summary == "none" else SummaryEncoder(v, recipe.summary) for v in variants
    ]
    return Encoding(tuple((encoder,) for encoder in encoders), augment.max_rows, augment.average)
