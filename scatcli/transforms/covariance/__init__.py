"""Covariance scattering: graph wavelets on the spectrum of the data's own covariance matrix."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scatcli.transforms.covariance.scattering import CovarianceScattering

__all__ = ["CovarianceScattering"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that checking a config's `parameters` does not wait for scikit-learn.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from scatcli.transforms.covariance.scattering import CovarianceScattering

    return CovarianceScattering
