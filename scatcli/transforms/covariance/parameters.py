"""The wavelet families, and the limits on covariance scattering's parameters."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from scatcli.errors import InputError
from scatcli.transforms.covariance.diffusion import Diffusion
from scatcli.transforms.covariance.family import Family
from scatcli.transforms.covariance.hann import Hann, WarpedHann
from scatcli.transforms.covariance.monic import Monic

FAMILIES: dict[str, type[Family]] = {
    "diffusion": Diffusion,
    "hann": Hann,
    "hann_warped": WarpedHann,
    "monic": Monic,
}
MAX_J = 16
MAX_ORDER = 8

_CHOICES = {
    "wavelet": tuple(FAMILIES),
    "operator": ("normalized", "inverted"),
    "aggregation": ("identity", "mean"),
    "standardize": (True, False),
}


def check_parameters(parameters: Mapping[str, Any]) -> None:
    for name, allowed in _CHOICES.items():
        if (value := parameters[name]) not in allowed:
            raise InputError(f"{name} must be one of {', '.join(map(str, allowed))}, not {value!r}")
    wavelet, prune = parameters["wavelet"], parameters["prune"]
    for name, low, high in (("J", FAMILIES[wavelet].min_J, MAX_J), ("order", 0, MAX_ORDER)):
        if not (isinstance(value := parameters[name], Integral) and low <= int(value) <= high):
            raise InputError(
                f"{name} must be a whole number from {low} to {high} for {wavelet} wavelets, not {value!r}"
            )
    if prune is not None and not (isinstance(prune, Real) and 0 <= float(prune) < math.inf):
        raise InputError(f"prune must be 0 or more, or unset to keep every path, not {prune!r}")
