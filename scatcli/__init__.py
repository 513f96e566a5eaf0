"""Scattering transforms of images, signals, volumes and tables, and models for data with few labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scatcli.api.estimators import ScatteringClassifier, ScatteringRegressor
    from scatcli.api.model import load_model
    from scatcli.models.affine import AffineClassifier
    from scatcli.transforms.covariance import CovarianceScattering
    from scatcli.transforms.wavelet1d.estimator import WaveletScattering1D
    from scatcli.transforms.wavelet1d.torch_backend import TorchScattering1D as TorchScattering1D
    from scatcli.transforms.wavelet2d import WaveletScattering
    from scatcli.transforms.wavelet2d.torch_backend import TorchScattering as TorchScattering
    from scatcli.transforms.wavelet3d.estimator import WaveletScattering3D
    from scatcli.transforms.wavelet3d.torch_backend import TorchScattering3D as TorchScattering3D

__version__ = "0.2.1"
__all__ = [
    "AffineClassifier",
    "CovarianceScattering",
    "ScatteringClassifier",
    "ScatteringRegressor",
    "WaveletScattering",
    "WaveletScattering1D",
    "WaveletScattering3D",
    "load_model",
]

_HOMES = {
    "AffineClassifier": "scatcli.models.affine",
    "CovarianceScattering": "scatcli.transforms.covariance",
    "ScatteringClassifier": "scatcli.api.estimators",
    "ScatteringRegressor": "scatcli.api.estimators",
    "TorchScattering": "scatcli.transforms.wavelet2d.torch_backend",  # not in __all__: it needs an extra
    "TorchScattering1D": "scatcli.transforms.wavelet1d.torch_backend",
    "TorchScattering3D": "scatcli.transforms.wavelet3d.torch_backend",
    "WaveletScattering": "scatcli.transforms.wavelet2d",
    "WaveletScattering1D": "scatcli.transforms.wavelet1d.estimator",
    "WaveletScattering3D": "scatcli.transforms.wavelet3d.estimator",
    "load_model": "scatcli.api.model",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `scat --help` does not wait for scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'scatcli' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
