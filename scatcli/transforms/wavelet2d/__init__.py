"""Wavelet scattering of images: the plane's `wavelets` and `cascade`, on the two backends of the engine."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scatcli.transforms.wavelet2d.estimator import WaveletScattering

__all__ = ["WaveletScattering"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that checking a config's `settings` does not wait for scikit-learn.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from scatcli.transforms.wavelet2d.estimator import WaveletScattering

    return WaveletScattering
