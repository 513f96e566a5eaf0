"""Moves arrays to a torch device, and keeps its float32 products exact."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError, import_extra

torch: Any = import_extra("torch", "torch", "a device other than cpu, or TorchScattering,")


def to_device(array: Array, device: str) -> Any:
    tensor = torch.from_numpy(np.require(array, requirements=["C", "W"]))
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"device {device!r} cannot be used ({reason}): use the cpu device") from error
    return tensor.to(device)


@contextmanager
def full_precision() -> Iterator[None]:
    """Switch off TF32, whose 10-bit products would miss the 1e-3 accuracy."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)
