"""Time and peak memory of a whole `scat features` process, on generated 28x28 images.

    python benchmarks/scaling.py [--counts 70000 700000] [--folder DIR] [--set transform.J=4 ...]

Each count starts with an empty cache. The coefficients stay on disk until that count is done.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIDE, BLOCK = 28, 10_000


def write_images(path: Path, count: int) -> None:
    """Random bytes as an IDX file, in blocks: on Linux a child's peak memory starts from its parent's."""
    with path.open("wb") as file:
        file.write(b"".join(number.to_bytes(4, "big") for number in (0x803, count, SIDE, SIDE)))
        for start in range(0, count, BLOCK):
            file.write(os.urandom(min(BLOCK, count - start) * SIDE * SIDE))


def measure(count: int, parent: Path | None, settings: list[str]) -> tuple[float, float, float]:
    """Seconds, peak resident megabytes, and megabytes of cache."""
    with tempfile.TemporaryDirectory(dir=parent) as name:
        images, cache = Path(name, "images-idx3-ubyte"), Path(name, "cache")
        write_images(images, count)
        command = [sys.executable, "-m", "scatcli", "features", str(images), "--quiet"]
        command += [f"--set={setting}" for setting in settings]
        started = time.perf_counter()
        process = subprocess.Popen(
            command, env=os.environ | {"SCAT_CACHE": str(cache)}, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            sys.exit(f"scat features failed on {count:,} images")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return seconds, peak / 1e6, sum(path.stat().st_size for path in cache.rglob("*.h5")) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--counts", type=int, nargs="+", default=[70_000, 700_000])
    parser.add_argument("--folder", type=Path, help="where the images and the cache go")
    parser.add_argument("--set", dest="settings", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()

    measure(100, arguments.folder, arguments.settings)  # compiles the kernel, once for an installation
    print("| Images | Seconds | Time over the first | Peak memory, MB | Cache, MB |\n|---|---|---|---|---|")
    first = None
    for count in arguments.counts:
        seconds, peak, cache = measure(count, arguments.folder, arguments.settings)
        first = first or seconds
        print(
            f"| {count:,} | {seconds:.1f} | {seconds / first:.1f}x | {peak:,.0f} | {cache:,.0f} |", flush=True
        )


if __name__ == "__main__":
    main()
