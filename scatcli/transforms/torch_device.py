"""Moves arrays to a torch device, and keeps its float32 products exact."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any

import numpy as np
import psutil

from scatcli.arrays import Array
from scatcli.errors import InputError, import_extra

torch: Any = import_extra("torch", "torch", "a device other than cpu, or TorchScattering,")


def to_device(array: Array, device: str) -> Any:
    _check_device(device)
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device)


def inner_products(left: Array, right: Array, device: str) -> Array:
    """`left @ right.T` on a device. Where that lacks float64, as Apple's do, float64 stays on the CPU."""
    dtype = np.result_type(left, right)
    if dtype == np.float64 and not _has_float64(device):
        return left @ right.T
    rows, columns = (to_device(side.astype(dtype, copy=False), device) for side in (left, right))
    with full_precision(), without_autocast(rows.device):
        return (rows @ columns.T).cpu().numpy()


def free_bytes(device: str) -> int:
    """The memory that new tensors can take. Devices other than CUDA's are taken to share the host's."""
    if torch.device(device).type != "cuda":
        return psutil.virtual_memory().available
    kept_for_reuse = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + kept_for_reuse


def without_autocast(device: Any) -> AbstractContextManager[object]:
    if torch.amp.is_autocast_available(device.type):
        return torch.autocast(device.type, enabled=False)
    return nullcontext()


@contextmanager
def full_precision() -> Iterator[None]:
    """Switch off TF32 and bfloat16 products, which would miss the accuracy of 1e-3.

    Torch has an older switch for all devices, and since 2.9 one for each backend. It refuses to read
    the older one while they disagree, so both are switched, and both are put back.
    """
    backends = [getattr(backend, "matmul", None) for backend in (torch.backends.cuda, torch.backends.mkldnn)]
    with ExitStack() as restore:
        for backend in backends:
            precision = getattr(backend, "fp32_precision", None)
            if precision is not None:
                restore.callback(_set_precision, backend, precision)
        with suppress(RuntimeError):  # they disagree already
            if (overall := torch.get_float32_matmul_precision()) != "highest":
                restore.callback(torch.set_float32_matmul_precision, overall)
                torch.set_float32_matmul_precision("highest")
        for backend in backends:
            if getattr(backend, "fp32_precision", "none") != "none":
                _set_precision(backend, "ieee")
        yield


def _set_precision(backend: Any, precision: str) -> None:
    """Set a backend's precision. Where torch's general one is the same, leave the backend following it."""
    if backend.fp32_precision != precision:
        backend.fp32_precision = "none"
    if backend.fp32_precision != precision:
        backend.fp32_precision = precision


def _check_device(device: str) -> None:
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"device {device!r} cannot be used ({reason}): use the cpu device") from error


def _has_float64(device: str) -> bool:
    _check_device(device)
    try:
        torch.zeros(1, dtype=torch.float64, device=device)
    except (TypeError, RuntimeError):
        return False
    return True
