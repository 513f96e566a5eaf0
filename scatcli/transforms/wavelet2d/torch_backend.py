"""The plane's wavelets in torch, on any device and with gradients."""

from collections.abc import Sequence
from typing import Any

from scatcli.parameters import with_descriptions
from scatcli.transforms.engine.operators import Operator
from scatcli.transforms.engine.planning import Filtering, Plan
from scatcli.transforms.engine.torch_backend import Tensor, TorchBackend, TorchTransform
from scatcli.transforms.engine.torch_bridge import Implementations
from scatcli.transforms.torch_device import torch
from scatcli.transforms.wavelet2d import cpu_backend, cpu_gradients
from scatcli.transforms.wavelet2d.cascade import PlaneCascade
from scatcli.transforms.wavelet2d.settings import Settings, WaveletParameters
from scatcli.transforms.wavelet2d.wavelets import bank_filters, mean_corrections, oblique_pairs

_ROWS, _COLUMNS = -2, -1


class TorchScattering(torch.nn.Module):
    """`WaveletScattering` as a differentiable module, from (..., H, W) to (..., paths, h, w).

    It takes that class's parameters, has no weights, and runs on the device of its input.

    Examples
    --------
    >>> import torch
    >>> from scatcli import TorchScattering
    >>> TorchScattering(J=2)(torch.rand(4, 3, 32, 32)).shape
    torch.Size([4, 3, 49, 8, 8])
    """

    __doc__ = with_descriptions(__doc__ or "", WaveletParameters)

    def __init__(self, **parameters: Any) -> None:
        super().__init__()
        parameters.pop("device", None)  # an estimator's `get_params()` includes it
        self.settings = WaveletParameters(**parameters).settings

    def forward(self, images: Tensor) -> Tensor:
        """Map (..., H, W) images to (..., paths, h, w) coefficients."""
        gradients = None if self.settings.rotation_invariant else cpu_gradients.gradients
        transform = Implementations(self.settings, TRANSFORM, cpu_backend.scatter, gradients)
        coefficients = transform.forward(images.reshape(-1, *images.shape[-2:]))
        return coefficients.reshape(*images.shape[:-2], *coefficients.shape[1:])


class _PlaneBackend(TorchBackend):
    def __init__(self, settings: Settings, filterings: Sequence[Filtering]) -> None:
        super().__init__(filterings)
        self._settings = settings

    def wavelet_modulus(self, maps: Tensor, bank: int) -> Tensor:
        return _modulus(*self.wavelet_parts(maps, bank))

    def wavelet_parts(self, maps: Tensor, bank: int) -> tuple[Tensor, Tensor]:
        rows, columns = self.filterings[bank]
        count, gaussian = self._settings.orientations, rows.taps.weights.shape[1] - 1
        corrections = mean_corrections(self._settings.wavelet, rows.taps, columns.taps).tolist()
        filtered = self.apply(maps, rows, _ROWS, tuple(range(gaussian + 1)))
        cos, sin, mean = self.apply(filtered[gaussian], columns, _COLUMNS, (0, 1, gaussian)).unbind()
        parts = {0: (cos.sub(mean, alpha=corrections[1]), sin)}
        if count % 2 == 0:
            cos, sin = self.apply(filtered[:2], columns, _COLUMNS, (gaussian,))[0].unbind()
            parts[count // 2] = cos.sub(mean, alpha=corrections[0]), sin
        for angle in oblique_pairs(count):
            cosine = 2 * angle
            products = self.apply(filtered[cosine : cosine + 2], columns, _COLUMNS, (cosine, cosine + 1))
            (cos_cos, sin_cos), (cos_sin, sin_sin) = (product.unbind() for product in products.unbind())
            shared = cos_cos.sub(mean, alpha=corrections[angle + 1])
            parts[angle] = shared - sin_sin, sin_cos + cos_sin
            parts[count - angle] = shared + sin_sin, sin_cos - cos_sin
        real, imaginary = zip(*(parts[angle] for angle in range(count)), strict=True)
        return self._interleaved(real), self._interleaved(imaginary)

    def angular_modulus(self, maps: Tensor, orbits: Sequence[Sequence[int]], wave: Operator) -> Tensor:
        along_angle = maps[:, [place for orbit in orbits for place in orbit]].unflatten(1, (len(orbits), -1))
        return _modulus(*self.apply(along_angle.movedim(2, -1), wave, _COLUMNS, (0, 1))[..., 0].unbind())

    def _interleaved(self, by_orientation: Sequence[Tensor]) -> Tensor:
        return self.measured(torch.stack(by_orientation, dim=2).flatten(1, 2))


def _modulus(real: Tensor, imaginary: Tensor) -> Tensor:
    # At zero the derivative of hypot is NaN, and that of a complex modulus is 0. `requires_grad` cannot
    # tell when the faster hypot would do, since it is false under `vmap` and `jvp`.
    return torch.complex(real, imaginary).abs()


def _run(settings: Settings, plan: Plan, maps: Tensor) -> TorchBackend:
    backend = _PlaneBackend(settings, plan.filterings)
    PlaneCascade(settings, plan.outline, backend).scatter(maps)
    return backend


TRANSFORM = TorchTransform(bank_filters, _run)
