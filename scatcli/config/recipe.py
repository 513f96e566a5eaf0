"""The keys that say how samples become predictions. A saved model holds exactly these."""

import math
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, model_validator

from scatcli.transforms.covariance.parameters import CovarianceParameters
from scatcli.transforms.wavelet2d.settings import Settings, WaveletParameters

Whole: TypeAlias = Annotated[int, Field(strict=True, ge=0)]
Count: TypeAlias = Annotated[int, Field(strict=True, ge=1)]
Side: TypeAlias = Annotated[int, Field(strict=True, ge=1, le=4096)]
Number: TypeAlias = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Positive: TypeAlias = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]
Degree: TypeAlias = Annotated[int, Field(strict=True, ge=1, le=10)]
Penalty: TypeAlias = Positive | Annotated[list[Positive], Field(min_length=1)] | Literal["auto"]

# A model scores a list of these itself, in one pass over the data.
TUNED_KEYS = ("model.beta", "model.alpha", "model.gamma", "model.degree", "model.C", "model.weight_decay")


def key(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    def parameters(self) -> dict[str, Any]:
        """The arguments of the estimator that this section describes."""
        return self.model_dump(exclude={"kind"})


class Preprocess(Section):
    """Applied to each image on its own."""

    color: Literal["grey", "channels"] = key(
        "grey", "Convert to grey, or transform red, green and blue apart."
    )
    size: Side | tuple[Side, Side] | None = key(None, "Resize to this side, or to [height, width].")
    max_side: Count | None = key(None, "With no `size`, reduce larger images to this longer side.")
    deskew: bool = key(False, "Centre the ink and shear it upright, as suits handwriting.")
    standardize: bool = key(False, "Give each image zero mean and unit variance.")


class Augment(Section):
    """Extra copies of the training images. A copy stays in its original's fold."""

    copies: Whole = key(0, "Randomly warped copies of each image.", le=100)
    distortion: Number = key(0.09, "Standard deviation of each entry of the warp's matrix.", le=0.5)
    rotation: Number = key(0.1, "Standard deviation of the angle, in radians.", le=3.2)
    shift: Number = key(0.56, "Standard deviation of the shift, in pixels.", le=4096)
    thickness: Number = key(0.0, "Standard deviation of the change in stroke thickness, in pixels.", le=1)
    scales: list[Annotated[Positive, Field(le=4)]] = key(
        [], "A resized copy at each factor; needs global pooling."
    )
    max_rows: Count = key(120_000, "Make fewer copies where the rows would exceed this.")
    seed: Whole = key(0, "With an image's content, this fixes its warps.", lt=2**32)


class Wavelet(Section):
    """Wavelet scattering of images."""

    kind: Literal["wavelet"]
    J: Whole = key(3, "The number of scales; at most log2 of the shorter side, rounded up.")
    orientations: Count = key(6, "Wavelet angles in half a turn.")
    order: Whole = key(2, "The longest path.")
    min_order: Whole = key(0, "The shortest path.")
    oversampling: Whole = key(0, "Sample 2^oversampling times more finely.")
    wavelet: Literal["morlet", "gabor"] = key("morlet", "Morlet is Gabor corrected to zero mean.")
    boundary: Literal["reflect", "zero"] = key("reflect", "How signals continue past the edge.")
    pooling: Literal["grid", "global"] = key("grid", "Local averages, or one mean a path.")
    equal_scales: bool = key(False, "Also follow paths on which a scale repeats.")
    rotation_invariant: bool = key(False, "Combined scattering over position and angle; pools globally.")
    sigma: Positive = key(1.0, "The finest wavelet's width, in pixels.")
    xi: Number = key(3 * math.pi / 4, "The finest wavelet's frequency, in radians a pixel.")
    sigma_phi: Positive = key(2 / 3, "The average's width, over 2^J.")

    @property
    def settings(self) -> Settings:
        return WaveletParameters(**self.parameters()).settings

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        _ = self.settings
        return self


class Covariance(Section):
    """Covariance scattering of tables."""

    kind: Literal["covariance"]
    J: Whole = key(4, "The number of filters.")
    order: Whole = key(2, "The longest path.")
    wavelet: Literal["diffusion", "hann", "hann_warped", "monic"] = key("diffusion", "The filter family.")
    operator: Literal["normalized", "inverted"] = key("normalized", "Which end of the spectrum is resolved.")
    aggregation: Literal["identity", "mean"] = key("identity", "Keep each region of a path, or their mean.")
    standardize: bool = key(True, "Standardise the columns first.")
    prune: Number | None = key(None, "Keep a path only above this share of its parent's norm.")

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        CovarianceParameters(**self.parameters()).checked()
        return self


class Raw(Section):
    """A baseline: the pixels or columns themselves."""

    kind: Literal["none"]
    standardize: bool = key(True, "Standardise a table's columns.")


class Principal(Section):
    """A baseline: the principal components of the pixels or columns."""

    kind: Literal["pca"]
    components: Count = key(20, "How many to keep.")
    standardize: bool = key(True, "Standardise a table's columns first.")


class Affine(Section):
    """Affine class models."""

    kind: Literal["affine"]
    beta: Number | Annotated[list[Number], Field(min_length=1)] | Literal["auto"] = key(
        "auto", "The cost of a dimension, relative to the mean squared distance to the nearest class mean."
    )
    max_dimension: Whole = key(200, "The largest dimension; also held to half the feature count.")


class Regressor(Section):
    log_target: bool = key(False, "Learn the logarithm of a numeric target.")


class Ridge(Regressor):
    """Linear ridge, for numbers or classes."""

    kind: Literal["ridge"]
    alpha: Penalty = key("auto", "The penalty, relative to the features' total variance.")


class KernelRidge(Regressor):
    """Gaussian kernel ridge, for numbers or classes."""

    kind: Literal["kernel_ridge"]
    gamma: Penalty = key("auto", "The kernel is exp(-gamma d^2 / v), with v the features' total variance.")
    alpha: Penalty = key("auto", "Added to the kernel's diagonal.")


class Svm(Regressor):
    """Support vector classification or regression."""

    kind: Literal["svm"]
    kernel: Literal["gaussian", "polynomial"] = key("gaussian", "The kernel.")
    degree: Degree | Annotated[list[Degree], Field(min_length=1)] | Literal["auto"] = key(
        "auto", "The polynomial's degree."
    )
    gamma: Penalty = key("auto", "The Gaussian's, as for `kernel_ridge`.")
    C: Penalty = key("auto", "The weight of training errors.")


class Vnn(Regressor):
    """A covariance neural network on a table's columns. Training needs the `torch` extra."""

    kind: Literal["vnn"]
    width: Count = key(13, "Channels in each layer.", le=1024)
    layers: Count = key(2, "The number of layers.", le=16)
    taps: Count = key(2, "Powers of the covariance in each filter.", le=16)
    epochs: Count = key(300, "The most epochs before early stopping.", le=100_000)
    weight_decay: Penalty = key(1e-3, "Adam's weight decay.")


class Recipe(Section):
    preprocess: Preprocess = Preprocess()
    augment: Augment = Augment()
    transform: Wavelet | Covariance | Principal | Raw = Field(discriminator="kind")
    normalize: Literal["none", "path", "sqrt", "log"] = Field(
        description="How coefficients are rescaled. Default: `sqrt` for images, `none` for tables."
    )
    components: Count | None = key(
        None, "Give the model only this many principal components of the features."
    )
    model: Affine | Ridge | KernelRidge | Svm | Vnn = Field(discriminator="kind")

    @property
    def needs_one_size(self) -> bool:
        """Whether the features of an image depend on its shape."""
        return not isinstance(self.transform, Wavelet) or self.transform.pooling == "grid"

    def recipe_keys(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(Recipe.model_fields))
