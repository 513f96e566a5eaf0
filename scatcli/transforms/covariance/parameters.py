"""The wavelet families, and covariance scattering's parameters."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias

from scatcli.errors import InputError
from scatcli.parameters import Number, Parameters, Whole, parameter
from scatcli.transforms.covariance.diffusion import Diffusion
from scatcli.transforms.covariance.family import Family
from scatcli.transforms.covariance.hann import Hann, WarpedHann
from scatcli.transforms.covariance.monic import Monic
from scatcli.transforms.covariance.tree import check_full_tree

FAMILIES: dict[str, type[Family]] = {
    "diffusion": Diffusion,
    "hann": Hann,
    "hann_warped": WarpedHann,
    "monic": Monic,
}

if TYPE_CHECKING:
    FamilyName: TypeAlias = str
else:
    FamilyName = Literal[tuple(FAMILIES)]


@dataclass(eq=False, repr=False)
class CovarianceParameters(Parameters):
    """Covariance scattering of tables."""

    KIND: ClassVar[str] = "covariance"

    J: Whole = parameter(4, "The number of filters.", le=16)
    order: Whole = parameter(2, "The longest path.", le=8)
    wavelet: FamilyName = parameter("diffusion", "The filter family.")
    operator: Literal["normalized", "inverted"] = parameter(
        "normalized", "Which end of the spectrum is resolved."
    )
    aggregation: Literal["identity", "mean"] = parameter(
        "identity", "Keep each region of a path, or their mean."
    )
    standardize: bool = parameter(True, "Standardise the columns first.")
    prune: Number | None = parameter(None, "Keep a path only above this share of its parent's norm.")

    def check_together(self) -> None:
        least = FAMILIES[self.wavelet].min_J
        if least > self.J:
            raise InputError(f"J cannot be {self.J}: {self.wavelet} wavelets need at least {least}")
        if self.prune is None:
            check_full_tree(self.J, self.order)
