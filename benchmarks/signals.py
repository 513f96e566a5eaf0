"""The scattering of signals against Kymatio's two front ends, side by side.

python benchmarks/signals.py [--long]

`--long` measures instead the time and memory of an hour of sound, and of clips of mixed lengths.
"""

import argparse
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
from timing import heading, median_seconds, row, whole_process

from scatcli import WaveletScattering1D
from scatcli.threads import thread_count


class Case(NamedTuple):
    length: int
    J: int
    Q: int
    count: int
    peer_counts: tuple[int, ...]  # Kymatio's batch sizes, of which the fastest counts


CASES = [
    Case(8192, 8, 12, 128, (4, 16)),
    Case(65536, 10, 8, 16, (1, 2)),
    Case(512, 6, 1, 4096, (64, 512)),
    Case(8192, 8, 12, 1, (1,)),
    Case(65536, 10, 8, 1, (1,)),
    Case(512, 6, 1, 1, (1,)),
    Case(128, 5, 1, 8192, (256, 2048)),
    Case(3001, 7, 4, 256, (16, 64)),
    Case(22050, 9, 16, 32, (4,)),
]

HOUR = """
import numpy as np
from scatcli import WaveletScattering1D
sound = np.random.default_rng(0).integers(-2**15, 2**15, (1, 3600 * 44100), np.int16)
WaveletScattering1D(J=12, Q=8).coefficients(sound)
"""
CLIPS = """
import numpy as np
from scatcli import WaveletScattering1D
random = np.random.default_rng(0)
clips = [random.normal(size=length) for length in random.integers(1148, 18263, 3000)]
WaveletScattering1D(J=8, Q=8, pooling="global").coefficients(clips)
"""


def compare(case: Case) -> None:
    import torch
    from kymatio.scattering1d.frontend.numpy_frontend import ScatteringNumPy1D
    from kymatio.scattering1d.frontend.torch_frontend import ScatteringTorch1D

    torch.set_num_threads(thread_count())
    signals = np.random.default_rng(0).normal(size=(case.count, case.length)).astype(np.float32)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Signal support")
        on_numpy, on_torch = (
            peer(case.J, case.length, case.Q) for peer in (ScatteringNumPy1D, ScatteringTorch1D)
        )
    jobs = {("scatcli", case.count): partial(WaveletScattering1D(case.J, case.Q).coefficients, signals)}
    jobs["scatcli", case.count]()  # compiles and plans, as Kymatio's constructors have done
    jobs["numpy", case.peer_counts[0]] = partial(on_numpy, signals[: case.peer_counts[0]])
    for count in case.peer_counts:
        jobs["torch", count] = partial(on_torch, torch.from_numpy(signals[:count]))

    rates = dict.fromkeys(["scatcli", "numpy", "torch"], 0.0)
    with torch.inference_mode():
        for (name, count), seconds in median_seconds(jobs, rounds=3, least=0.15).items():
            rates[name] = max(rates[name], count / seconds)
    ratio = rates["scatcli"] / max(rates["numpy"], rates["torch"])
    figures = [f"{rate:,.0f}" if rate >= 100 else f"{rate:.1f}" for rate in rates.values()]
    row(f"{case.length:,}, J {case.J}, Q {case.Q}", f"{case.count:,}", *figures, f"{ratio:.0f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true")
    is_long = parser.parse_args().long
    print(f"Threads: {thread_count()}")
    if is_long:
        heading("Whole process", "Seconds", "Peak GB")
        for name, program in {
            "One hour of 16-bit sound at 44.1 kHz, J 12, Q 8": HOUR,
            "3,000 clips of 1,148 to 18,262 samples, J 8, Q 8": CLIPS,
        }.items():
            seconds, gigabytes, _ = whole_process(["-c", program])
            row(name, f"{seconds:.1f}", f"{gigabytes:.2f}")
    else:
        heading(
            "Length and filters", "Batch", "scatcli, signals/s", "Kymatio NumPy", "Kymatio torch", "Ratio"
        )
        for case in CASES:
            compare(case)


if __name__ == "__main__":
    main()
