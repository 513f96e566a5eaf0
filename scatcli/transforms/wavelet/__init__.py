"""Wavelet scattering of images: `filters` become `operators`, which `cascade` applies on a backend."""

from scatcli.transforms.wavelet.estimator import WaveletScattering

__all__ = ["WaveletScattering"]
