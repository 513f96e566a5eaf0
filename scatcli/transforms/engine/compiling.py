"""Compiles functions with Numba, and keeps the machine code between runs."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import xxhash
from llvmlite import binding
from numba.extending import register_jitable

from scatcli.transforms.engine import simd

# Marks a function that compiled code calls, and that is compiled into its caller.
helper = register_jitable(error_model="numpy", forceinline=True)

# The same, for a function that mostly calls helpers. It is not compiled on its own first, which would
# compile all of those once more.
spliced = numba.njit(inline="always")


def compiled(*included: ModuleType, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit` with these options, cached. List the other modules whose code the function includes.

    Numba notices changes to the function's own file alone. It also numbers the versions for different
    processors in the order of their compilation, so two nodes of a cluster that compile at once could
    take the same file. The cache's name therefore depends on the included code and on the processor.
    """
    sources = b"".join(Path(str(module.__file__)).read_bytes() for module in included)
    processor = (vars(numba.config)["CPU_NAME"] or binding.get_host_cpu_name()) + simd.cpu_features()
    digest = xxhash.xxh32_hexdigest(sources + processor.encode())

    def compile_on_first_call(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{digest}"
        try:
            return numba.njit(cache=True, error_model="numpy", **options)(function)
        except RuntimeError:  # neither the installation nor the home folder can be written to
            return numba.njit(error_model="numpy", **options)(function)

    return compile_on_first_call
