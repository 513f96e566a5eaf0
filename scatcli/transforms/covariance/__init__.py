"""Covariance scattering: graph wavelets on the spectrum of the data's own covariance matrix."""

from scatcli.transforms.covariance.scattering import CovarianceScattering

__all__ = ["CovarianceScattering"]
