"""Lets a torch module use the compiled kernel, wherever torch does not need to see its operations."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from scatcli.arrays import Array
from scatcli.threads import at_most
from scatcli.transforms.engine.samples import BadSampleError
from scatcli.transforms.engine.stacks import Stack
from scatcli.transforms.engine.torch_backend import Tensor, TorchTransform, is_plain
from scatcli.transforms.torch_device import torch


class Implementations(NamedTuple):
    """One transform, in torch and on the kernel. The kernel may have no way to give gradients."""

    settings: Any
    in_torch: TorchTransform
    scatter: Callable[[Any, Sequence[Stack]], list[Array]]
    gradients: Callable[[Any, Stack, Array], Array] | None = None

    def forward(self, samples: Tensor) -> Tensor:
        """(n, *axes) samples to (n, paths, *cells) coefficients, by the quickest way that serves."""
        needs_gradients = samples.requires_grad and torch.is_grad_enabled()
        if _suits_the_kernel(samples) and (self.gradients or not needs_gradients):
            with suppress(BadSampleError):  # a module passes NaN on, as torch's own do
                return _OnKernel.apply(samples, self)
        return self.in_torch.forward(self.settings, samples)


class _OnKernel(torch.autograd.Function):
    """It keeps only the samples for the backward pass, which runs the cascade again."""

    @staticmethod
    def forward(context: Any, samples: Tensor, transform: Implementations) -> Tensor:
        context.transform = transform
        if context.needs_input_grad[0]:
            context.save_for_backward(samples)
        with at_most(torch.get_num_threads()):
            return torch.from_numpy(transform.scatter(transform.settings, [_stack(samples)])[0])

    @staticmethod
    def backward(context: Any, of_output: Tensor) -> tuple[Tensor, None]:
        (samples,), transform = context.saved_tensors, context.transform
        is_differentiated = torch.is_grad_enabled()
        if is_differentiated or not _suits_the_kernel(of_output):
            with torch.enable_grad():
                output = transform.in_torch.forward(transform.settings, samples)
            return torch.autograd.grad(output, samples, of_output, create_graph=is_differentiated)[0], None
        with at_most(torch.get_num_threads()):
            of_samples = transform.gradients(transform.settings, _stack(samples), of_output.numpy(force=True))
        return torch.from_numpy(of_samples), None


def _suits_the_kernel(tensor: Tensor) -> bool:
    """Whether it holds real values on the CPU that float32 serves, and nothing watches what is done to it."""
    return (
        is_plain(tensor)
        and tensor.is_cpu
        and torch.promote_types(tensor.dtype, torch.float32) == torch.float32
        and torch._C._has_storage(tensor)  # a batch of gradients has none
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._len_torch_dispatch_stack()
        and torch.autograd.forward_ad.unpack_dual(tensor).tangent is None
    )


def _stack(samples: Tensor) -> Stack:
    values = samples.float() if samples.is_floating_point() else samples  # NumPy lacks bfloat16
    return Stack(values.numpy(force=True), np.arange(len(samples)))
