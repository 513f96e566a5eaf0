"""The config keys for volumes."""

from typing import Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from scatcli.config.recipe import Normalization, Principal, Raw, Recipe, one_of
from scatcli.parameters import Count, Positive, Section, key
from scatcli.transforms.wavelet3d.settings import Settings, VolumeWaveletParameters

Summary: TypeAlias = Literal["none", "ratios", "intensity"]
VolumeTransform: TypeAlias = one_of(VolumeWaveletParameters.section(), Principal, Raw)  # type: ignore[valid-type]


class Preprocess(Section):
    """Applied to each volume on its own, in this order."""

    spacing: Positive | None = key(
        None, "Resample to this voxel size, in mm. Where no file declares a spacing, a stored voxel is 1."
    )
    standardize: bool = key(False, "Give each channel of each volume zero mean and unit variance.")
    size: Count | tuple[Count, Count, Count] | None = key(
        None,
        "Crop or pad about the centre to this side, or to [D, H, W]. A grid's default holds every volume.",
    )

    @property
    def frame(self) -> tuple[int, ...] | None:
        return (self.size,) * 3 if isinstance(self.size, int) else self.size


class VolumeRecipe(Recipe):
    preprocess: Preprocess = Preprocess()
    transform: VolumeTransform = Field(discriminator="kind")
    summary: Summary = key(
        "none", "For volumes: the log of each path over its parent, or the quantiles of the voxels."
    )
    normalize: Normalization = "sqrt"

    @classmethod
    def implied(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if settings.get("summary") == "ratios":
            return {"transform.pooling": "global", "normalize": "standardize"}
        if settings.get("summary") == "intensity":
            return {"transform.kind": "none", "normalize": "standardize"}
        return super().implied(settings)

    @property
    def wavelet(self) -> Settings | None:
        transform: Any = self.transform
        return Settings(**transform.parameters()) if transform.kind == "wavelet" else None

    @property
    def needs_one_size(self) -> bool:
        """Whether the number of features depends on a volume's shape."""
        return self.summary != "intensity" and not (self.wavelet and self.wavelet.pools_globally)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.summary == "ratios" and (
            self.needs_one_size or len(self.wavelet.paths if self.wavelet else ()) < 2
        ):
            raise ValueError("summary: ratios needs wavelet paths with transform.pooling: global")
        if self.summary == "intensity" and self.wavelet:
            raise ValueError("summary: intensity describes the voxels, so it needs transform.kind: none")
        if self.summary != "none" and self.normalize != "standardize":
            raise ValueError("a summary's numbers differ in size and sign: set normalize: standardize")
        if self.model_type.READS_COLUMNS:
            raise ValueError(f"model.kind: {self.model_type.KIND} reads a table's columns: choose another")
        return self
