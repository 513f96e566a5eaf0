"""The config keys for signals."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from scatcli.config.recipe import Normalization, Principal, Raw, Recipe, one_of
from scatcli.parameters import Count, Section, Whole, key
from scatcli.transforms.covariance.parameters import CovarianceParameters
from scatcli.transforms.wavelet1d.settings import Settings, SignalWaveletParameters

Difference: TypeAlias = Annotated[int, Field(strict=True, ge=0, le=2)]
Cells: TypeAlias = Annotated[int, Field(strict=True, ge=1, le=1024)]


class Haar(Section):
    """Haar wavelets and their further differences, which keep their sign."""

    kind: Literal["haar"]
    J: Whole = key(4, "The longest lag is 2^J samples.", le=16)
    Q: Count = key(2, "Lags an octave.", le=8)
    moments: Count = key(4, "The most differences that are taken at each lag.", le=8)
    smooth: bool = key(
        True, "Take a running mean over the lag first. Without it, single samples are compared."
    )

    @property
    def lags(self) -> list[int]:
        return sorted({round(2 ** (step / self.Q)) for step in range(self.J * self.Q + 1)})

    @property
    def path_count(self) -> int:
        return 1 + len(self.lags) * self.moments


SignalTransform: TypeAlias = one_of(  # type: ignore[valid-type]
    SignalWaveletParameters.section(), Haar, CovarianceParameters.section(), Principal, Raw
)


class Preprocess(Section):
    """Applied to each signal on its own."""

    length: Count | None = key(None, "Stretch or shrink each signal to this many samples.", le=2**24)
    standardize: bool = key(False, "Give each signal zero mean and unit variance, over all its channels.")
    differences: tuple[Difference, ...] = key(
        (0,), "Transform the signal (0), its slope (1) or its curvature (2), or several.", min_length=1
    )


class Pool(Section):
    """Sums up each path's frames, so that signals of any length give as many features."""

    statistic: Literal["none", "mean", "spread", "quantiles"] = key(
        "none", "What each cell keeps. `spread` is the mean, the standard deviation and the maximum."
    )
    cells: tuple[Cells, ...] = key(
        (1,), "Divide the frames into each of these numbers of cells.", min_length=1
    )
    spacing: Literal["time", "loudness"] = key(
        "time", "With `loudness`, cells share the sound equally, so that pauses count for little."
    )
    quantiles: int = key(5, "How many, from the minimum to the maximum.", strict=True, ge=2, le=65)
    scale: Literal["none", "root", "log", "ratio", "rank"] = key(
        "none",
        "Take each value's signed square root, its logarithm, the logarithm of its ratio to the parent path, "
        "or its rank among the training signals.",
    )

    @property
    def width(self) -> int:
        """The values that each path gives."""
        return sum(self.cells) * {"spread": 3, "quantiles": self.quantiles}.get(self.statistic, 1)


class SignalRecipe(Recipe):
    preprocess: Preprocess = Preprocess()
    transform: SignalTransform = Field(discriminator="kind")
    pool: Pool = Pool()
    normalize: Normalization = "standardize"

    @property
    def wavelet(self) -> Settings | None:
        transform: Any = self.transform
        return Settings(**transform.parameters()) if transform.kind == "wavelet" else None

    @property
    def haar(self) -> Haar | None:
        return self.transform if isinstance(self.transform, Haar) else None

    @property
    def needs_one_length(self) -> bool:
        """Whether the number of features depends on a signal's length."""
        is_pooled = self.pool.statistic != "none" or (self.wavelet and self.wavelet.pools_globally)
        return not is_pooled and self.transform.kind != "covariance"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        pool, wavelet = self.pool, self.wavelet
        if self.model_type.READS_COLUMNS:
            raise ValueError(f"model.kind: {self.model_type.KIND} applies to tables: choose another model")
        has_frames = not (wavelet and wavelet.pools_globally) and self.transform.kind != "covariance"
        if pool.statistic != "none" and not has_frames:
            raise ValueError("this transform leaves no frames to pool: remove pool.statistic")
        if pool.statistic == "none" and (pool.cells, pool.spacing) != ((1,), "time"):
            raise ValueError("pool.cells and pool.spacing need pool.statistic: set it, or remove them")
        if pool.spacing == "loudness" and pool.statistic != "mean":
            raise ValueError("pool.spacing: loudness needs pool.statistic: mean")
        if (pool.spacing == "loudness" or pool.scale == "ratio") and not (wavelet and wavelet.order):
            raise ValueError("pool.spacing: loudness and pool.scale: ratio need wavelets of order 1 or more")
        return self
