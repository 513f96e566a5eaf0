"""The scattering of volumes against Kymatio's solid harmonic transform, side by side.

python benchmarks/volumes.py [--memory]

`--memory` measures instead the time and memory of whole processes that transform 256^3 volumes.
"""

import argparse
from functools import partial

import numpy as np
import scipy.special
from timing import heading, median_seconds, row, whole_process

from scatcli import WaveletScattering3D
from scatcli.threads import thread_count

# A side, our batch size, and Kymatio's batch sizes, of which the fastest counts.
CASES = [(32, 256, (2, 16)), (64, 32, (1, 4)), (32, 1, (1,)), (64, 1, (1,))]

# The 256^3 volumes are one array seen several times, so that only the transform's own memory can grow.
LARGE = """
import numpy as np
from scatcli import WaveletScattering3D
volume = np.random.default_rng(0).random((256, 256, 256), np.float32)
WaveletScattering3D({parameters}).coefficients(np.broadcast_to(volume, ({count}, *volume.shape)))
"""
LARGE_CASES = {
    "Morlet, J 3, order 2, on a grid": ("", (1,)),
    "Solid harmonics, J 3, degree 3, global": (
        "wavelet='solid_harmonic', degree=3, pooling='global'",
        (1, 4, 8),
    ),
}


def compare(side: int, count: int, peer_counts: tuple[int, ...]) -> None:
    import torch

    # Kymatio imports a function that SciPy has renamed.
    scipy.special.sph_harm = lambda m, n, azimuth, polar: scipy.special.sph_harm_y(n, m, polar, azimuth)
    from kymatio.scattering3d.frontend.numpy_frontend import HarmonicScatteringNumPy3D
    from kymatio.scattering3d.frontend.torch_frontend import HarmonicScatteringTorch3D

    torch.set_num_threads(thread_count())
    volumes = np.random.default_rng(0).random((count, side, side, side), np.float32)
    on_numpy, on_torch = (
        peer(J=2, shape=volumes.shape[1:], L=2)
        for peer in (HarmonicScatteringNumPy3D, HarmonicScatteringTorch3D)
    )
    # Kymatio's J is the last scale, and ours the number of scales. Both give 54 integrals of powers.
    ours = WaveletScattering3D(J=3, wavelet="solid_harmonic", degree=2, pooling="global")
    jobs = {("scatcli", count): partial(ours.coefficients, volumes)}
    jobs["scatcli", count]()  # compiles and plans, as Kymatio's constructors have done
    jobs["numpy", peer_counts[0]] = partial(on_numpy, volumes[: peer_counts[0]])
    for peer_count in peer_counts:
        jobs["torch", peer_count] = partial(on_torch, torch.from_numpy(volumes[:peer_count]))

    rates = dict.fromkeys(["scatcli", "numpy", "torch"], 0.0)
    with torch.inference_mode():
        for (name, done), seconds in median_seconds(jobs, rounds=3).items():
            rates[name] = max(rates[name], done / seconds)
    ratio = rates["scatcli"] / max(rates["numpy"], rates["torch"])
    row(f"{side}^3", count, *(f"{rate:,.1f}" for rate in rates.values()), f"{ratio:.0f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", action="store_true")
    measures_memory = parser.parse_args().memory
    print(f"Threads: {thread_count()}")
    if not measures_memory:
        heading("Size", "Batch", "scatcli, volumes/s", "Kymatio NumPy", "Kymatio torch", "Ratio")
        for case in CASES:
            compare(*case)
        return
    heading("Transform", "Volumes", "Seconds", "Peak GB")
    for name, (parameters, counts) in LARGE_CASES.items():
        for count in counts:
            seconds, gigabytes, _ = whole_process(["-c", LARGE.format(parameters=parameters, count=count)])
            row(name, count, f"{seconds:.1f}", f"{gigabytes:.2f}")


if __name__ == "__main__":
    main()
