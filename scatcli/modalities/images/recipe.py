"""The config keys for images."""

import math
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from scatcli.config.recipe import Normalization, Principal, Raw, Recipe, one_of
from scatcli.modalities.images.network_keys import Network
from scatcli.parameters import Count, Number, Positive, Section, Whole, key
from scatcli.transforms.wavelet2d.settings import Settings, Shape, WaveletParameters

LARGEST_SQUARE = 4096  # the side of the largest size to resize to

Side: TypeAlias = Annotated[int, Field(strict=True, ge=1, le=LARGEST_SQUARE)]
Zoom: TypeAlias = Annotated[Positive, Field(le=4)]
Summary: TypeAlias = Literal["none", "oriented", "rotation_invariant", "statistics", "brightness"]
ImageTransform: TypeAlias = one_of(WaveletParameters.section(), Principal, Raw, Network)  # type: ignore[valid-type]


class Preprocess(Section):
    """Applied to each image on its own."""

    color: Literal["grey", "channels"] = key(
        "grey", "Convert to grey, or transform each channel apart. Images with 2, 4 or more get `channels`."
    )
    size: Side | tuple[Count, Count] | None = key(None, "Resize to this side, or to [height, width].")
    max_side: Count | None = key(None, "With no `size`, reduce larger images to this longer side.")
    scale: Zoom = key(1.0, "With no `size` or `max_side`, resize every image by this factor.")
    deskew: bool = key(False, "Centre the ink and shear it upright, as suits handwriting.")
    standardize: bool = key(False, "Give each image zero mean and unit variance.")

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if isinstance(self.size, tuple) and math.prod(self.size) > LARGEST_SQUARE**2:
            raise ValueError(f"size may have as many pixels as {LARGEST_SQUARE}x{LARGEST_SQUARE}: lower it")
        return self

    def resized(self, shape: Shape, zoom: float = 1.0) -> Shape:
        if self.size is not None:
            shape = (self.size, self.size) if isinstance(self.size, int) else self.size
        else:
            zoom *= self.scale if self.max_side is None else min(self.max_side / max(shape), 1)
        return max(round(shape[0] * zoom), 1), max(round(shape[1] * zoom), 1)


class Augment(Section):
    """Extra copies of the training images. A copy stays in its original's fold."""

    copies: Whole = key(0, "Randomly warped copies of each image.", le=100)
    distortion: Number = key(0.09, "Standard deviation of each entry of the warp's matrix.", le=0.5)
    rotation: Number = key(0.1, "Standard deviation of the angle, in radians.", le=3.2)
    shift: Number = key(0.56, "Standard deviation of the shift, in pixels.", le=4096)
    thickness: Number = key(0.0, "Standard deviation of the change in stroke thickness, in pixels.", le=1)
    scales: list[Zoom] = key([], "A resized copy at each factor; needs global pooling.")
    average: bool = key(False, "Also average each new image's scores over its copies.")
    max_rows: Count = key(120_000, "Make fewer copies where the rows would exceed this.")
    seed: Whole = key(0, "With an image's content, this fixes its warps.", lt=2**32)


class ImageRecipe(Recipe):
    preprocess: Preprocess = Preprocess()
    augment: Augment = Augment()
    transform: ImageTransform = Field(discriminator="kind")
    summary: Summary = key(
        "none", "For images: describe the whole image by statistics, in place of its coefficients."
    )
    normalize: Normalization = "sqrt"

    @classmethod
    def implied(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if settings.get("transform.rotation_invariant") is True:
            return {"transform.pooling": "global"}
        if settings.get("summary", "none") != "none":
            return {"transform.pooling": "global", "normalize": "standardize"}
        if settings.get("transform.kind", "network" if "transform.name" in settings else None) == "network":
            return {"transform.kind": "network", "preprocess.color": "channels"}
        return super().implied(settings)

    @property
    def wavelet(self) -> Settings | None:
        transform: Any = self.transform
        return Settings(**transform.parameters()) if transform.kind == "wavelet" else None

    @property
    def needs_one_size(self) -> bool:
        """Whether the number of features depends on an image's shape."""
        return self.wavelet is None or not self.wavelet.pools_globally

    @property
    def can_be_summarised(self) -> bool:
        """A summary compares each path with its parent, at every angle."""
        wavelet = self.wavelet
        return (
            wavelet is not None
            and wavelet.min_order == 0 < min(wavelet.order, wavelet.J)
            and not wavelet.rotation_invariant
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.summary != "none" and (self.needs_one_size or not self.can_be_summarised):
            raise ValueError(
                "summary needs wavelet paths from order 0 with transform.pooling: global, "
                "and without transform.rotation_invariant"
            )
        if self.summary != "none" and self.normalize != "standardize":
            raise ValueError("a summary mixes numbers of many sizes, so it needs normalize: standardize")
        if self.augment.scales and self.needs_one_size:
            raise ValueError("augment.scales needs transform.pooling: global")
        if self.model_type.READS_COLUMNS:
            raise ValueError(f"model.kind: {self.model_type.KIND} applies to tables: choose another model")
        return self
