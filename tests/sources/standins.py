"""Generated data in the layout of data sets of which the tests have no copy."""

from pathlib import Path

import numpy as np
from PIL import Image


def write_curet_standin(folder, classes=61, views=92, size=200):
    """Write `folder/curetgrey/sampleNN/NN-VVV.png`, and return the `curetgrey` folder.

    A class is noise filtered around its own frequency and direction. A view is a crop of it, lit its own way.
    """
    root = Path(folder) / "curetgrey"
    rng = np.random.default_rng(0)
    view_numbers = np.sort(rng.choice(np.arange(1, max(205, views) + 1), views, replace=False))
    side = 3 * size
    down, across = np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)
    radius, direction = np.hypot(down, across) + 1e-9, np.arctan2(down, across)
    for sample in range(1, classes + 1):
        frequency, angle = 0.03 * 10 ** (sample * 0.618 % 1), np.pi * (sample * 0.414 % 1)
        band = np.exp(-4 * np.log(radius / frequency) ** 2 + 2 * np.cos(2 * (direction - angle)))
        texture = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((side, side))) * band, (side, side))
        texture /= texture.std()
        class_folder = root / f"sample{sample:02}"
        class_folder.mkdir(parents=True, exist_ok=True)
        for view in view_numbers:
            top, left = rng.integers(side - size, size=2)
            lit = rng.uniform(90, 160) + rng.uniform(15, 35) * texture[top : top + size, left : left + size]
            image = Image.fromarray(lit.clip(0, 255).astype(np.uint8))
            image.save(class_folder / f"{sample:02}-{view:03}.png", compress_level=0)
    return root
