"""The wavelets of volumes in torch, on any device and with gradients."""

from collections.abc import Sequence
from typing import Any

from scatcli.parameters import with_descriptions
from scatcli.transforms.engine.planning import Plan
from scatcli.transforms.engine.settings import WaveletPath
from scatcli.transforms.engine.torch_backend import Tensor, TorchBackend, TorchTransform
from scatcli.transforms.torch_device import torch
from scatcli.transforms.wavelet3d.cascade import VolumeCascade, consecutive, wavelet_terms
from scatcli.transforms.wavelet3d.settings import POWERS, Settings, VolumeWaveletParameters
from scatcli.transforms.wavelet3d.wavelets import Product, Wavelet, bank_filters


class TorchScattering3D(torch.nn.Module):
    """`WaveletScattering3D` as a differentiable module, from (..., D, H, W) to (..., paths, d, h, w).

    It takes that class's parameters, has no weights, and runs on the device of its input.

    Examples
    --------
    >>> import torch
    >>> from scatcli import TorchScattering3D
    >>> TorchScattering3D(J=2, order=1)(torch.rand(4, 16, 16, 16)).shape
    torch.Size([4, 27, 4, 4, 4])
    """

    __doc__ = with_descriptions(__doc__ or "", VolumeWaveletParameters)

    def __init__(self, **parameters: Any) -> None:
        super().__init__()
        parameters.pop("device", None)  # an estimator's `get_params()` includes it
        self.settings = VolumeWaveletParameters(**parameters).settings

    def forward(self, volumes: Tensor) -> Tensor:
        """Map (..., D, H, W) volumes to (..., paths, d, h, w) coefficients."""
        coefficients = TRANSFORM.forward(self.settings, volumes.reshape(-1, *volumes.shape[-3:]))
        return coefficients.reshape(*volumes.shape[:-3], *coefficients.shape[1:])


class _VolumeBackend(TorchBackend):
    def wavelet_moduli(self, maps: Tensor, wavelets: Sequence[Wavelet]) -> list[Tensor]:
        all_terms = wavelet_terms(self, maps, wavelets)
        return [self.norm_of_sums(terms, wavelet) for terms, wavelet in zip(all_terms, wavelets, strict=True)]

    def plane_products(self, maps: Tensor, bank: int, wanted: set[Product]) -> dict[Product, Tensor]:
        products: dict[Product, Tensor] = {}
        for filters in consecutive(term[1] for term in wanted):
            for number, rows in zip(filters, self.filter_axis(maps, bank, 1, filters), strict=True):
                terms = sorted(term for term in wanted if term[1] == number)
                results = self.apply(rows, self.filterings[bank][2], -1, tuple(term[2] for term in terms))
                products |= dict(zip(terms, results.unbind(), strict=True))
        return products

    def emit_powers(self, maps: Tensor, average: int, paths: Sequence[WaveletPath]) -> None:
        # A square root has no derivative at 0, so zeros are kept out of it.
        is_zero = maps == 0
        nonzero = maps.masked_fill(is_zero, 1)
        powers = [(nonzero**power).masked_fill(is_zero, 0) for power in POWERS]
        self.emit(self.measured(torch.stack(powers, dim=2)).flatten(1, 2), average, paths)


def _run(settings: Settings, plan: Plan, maps: Tensor) -> TorchBackend:
    backend = _VolumeBackend(plan.filterings)
    VolumeCascade(settings, plan.outline, backend).scatter(maps)
    return backend


TRANSFORM = TorchTransform(bank_filters, _run)
