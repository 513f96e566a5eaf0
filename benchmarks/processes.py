"""Set-up time, peak memory and every command's time, each in a process of its own."""

import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image
from timing import heading, row, whole_process

# count, side, J, orientations, order
TRANSFORMS = [
    (1, 28, 3, 6, 2),
    (1, 256, 3, 8, 2),
    (1, 1024, 4, 8, 2),
    (1, 3200, 4, 8, 2),
    (2048, 32, 3, 6, 3),
    (16, 256, 4, 6, 3),
]
CALLS = """
import sys, time
import numpy as np
from scatcli import WaveletScattering
count, side, *settings = map(int, sys.argv[1:])
images, times = np.random.default_rng(0).random((count, side, side), "f4"), [time.perf_counter()]
for _ in range(4):
    WaveletScattering(*settings).coefficients(images)
    times.append(time.perf_counter())
first, later = times[1] - times[0], np.median(np.diff(times)[1:])
print(f"{first - later:.2f} {1e3 * later:,.2f}")
"""


def transforms(folder: Path) -> None:
    heading("Transform", "First call's set-up, s", "A call, ms", "Peak GB")
    for number, case in enumerate([TRANSFORMS[0], *TRANSFORMS]):
        _, gigabytes, output = whole_process(["-c", CALLS, *case], NUMBA_CACHE_DIR=folder / "compiled")
        label = "{0:,} x {1}x{1}, J {2}, L {3}, order {4}".format(*case) + ("" if number else ", compiling")
        row(label, *output.split(), f"{gigabytes:.2f}")


def commands(folder: Path) -> None:
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (8, 8), np.uint8)).save(folder / "digit.png")
    heading("Command", "Cold, s", "Again, s", "Peak GB")
    for number, command in enumerate(
        [
            "--help", "fetch", "config digits", "features digits", "cv digits",
            "fit digits -o FOLDER/model.h5", "predict FOLDER/model.h5 FOLDER/digit.png", "evaluate digits",
            "report FOLDER/results", "status digits", "cache list",
        ]
    ):  # fmt: skip
        arguments = [
            "-m",
            "scatcli",
            *(word.replace("FOLDER", str(folder)) for word in command.split()),
            *["--quiet"] * (command != "--help"),
        ]
        runs = [
            whole_process(arguments, SCAT_CACHE=folder / f"cache{number}", SCAT_RESULTS=folder / "results")
            for _ in range(4)
        ]
        again = median(time for time, _, _ in runs[1:])
        row(
            f"`scat {command.replace('FOLDER/', '')}`",
            f"{runs[0][0]:.2f}",
            f"{again:.2f}",
            f"{runs[0][1]:.2f}",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        transforms(Path(scratch))
        commands(Path(scratch))
