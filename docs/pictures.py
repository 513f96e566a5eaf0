"""Draws the pictures of `scattering.md`: `python docs/pictures.py`."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scatcli import WaveletScattering
from scatcli.arrays import Array
from scatcli.transforms.engine.filters import GaborFilters, centred

FOLDER = Path(__file__).with_name("pictures")
SIDE, ORIENTATIONS = 128, 4


def scene(shift: int = 0) -> Array:
    """A disc, a square, fine stripes, and the same stripes in bands."""
    rows, columns = np.indices((SIDE, SIDE))
    columns = columns - shift

    def square(row: int, column: int) -> Array:
        return np.asarray((abs(rows - row) < 20) & (abs(columns - column) < 20))

    disc = np.hypot(rows - 32, columns - 32) < 20
    stripes = 0.5 * np.sin(2.2 * columns)
    bands = 1 + np.cos(0.6 * rows)
    return np.asarray(0.8 * (disc | square(32, 96)) + stripes * (square(96, 32) + bands * square(96, 96)))


def show(axes: Axes, values: Array, title: str, top: float | None = None, colours: str = "magma") -> None:
    bottom = {"magma": 0, "RdBu_r": -np.abs(values).max()}.get(colours)
    axes.imshow(values, cmap=colours, vmin=bottom, vmax=top)
    axes.set_title(title, fontsize=9)
    axes.set_axis_off()


def filters() -> Figure:
    defaults, figure = WaveletScattering(), Figure(figsize=(7, 4), layout="constrained")
    for (scale, turn), axes in np.ndenumerate(figure.subplots(3, 6)):
        angle, frequency = np.pi * turn / 6, defaults.xi / 2**scale
        pair = GaborFilters(defaults.sigma * 2**scale, (frequency * np.sin(angle), frequency * np.cos(angle)))
        cos_down, sin_down, cos_across, sin_across, _ = pair.sample(centred(25)).T
        odd_part = np.outer(sin_down, cos_across) + np.outer(cos_down, sin_across)
        show(axes, odd_part, f"scale {scale}, {30 * turn}°", colours="RdBu_r")
    return figure


def coefficients() -> Figure:
    scattering = WaveletScattering(J=3, orientations=ORIENTATIONS, oversampling=1)
    maps = scattering.coefficients(scene()[None])[0]
    chosen = {
        "order 0": [[-1, -1], [-1, -1]],
        "scale 0 at 0°": [[0, 0], [-1, -1]],
        "scale 2 at 0°": [[2, 0], [-1, -1]],
        "scale 2 at 90°": [[2, 2], [-1, -1]],
        "scale 0 at 0°, then\nscale 2 at 90°": [[0, 0], [2, 2]],
    }
    figure = Figure(figsize=(9, 2), layout="constrained")
    first, *others = figure.subplots(1, 6)
    show(first, scene(), "the image", colours="gray")
    for axes, (title, path) in zip(others, chosen.items(), strict=True):
        show(axes, maps[scattering.paths.tolist().index(path)], title)
    return figure


def averaging() -> Figure:
    figure = Figure(figsize=(9, 2.2), layout="constrained")
    for J, axes in enumerate(figure.subplots(1, 5), start=2):
        scattering = WaveletScattering(J=J, orientations=ORIENTATIONS)
        still, moved = scattering.coefficients(np.stack([scene(), scene(shift=2)]))
        change = np.linalg.norm(moved - still) / np.linalg.norm(still)
        show(axes, still[1], f"J {J}: {still.shape[1]} x {still.shape[2]} values\nchange {change:.0%}")
    return figure


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for draw in (filters, coefficients, averaging):
        draw().savefig(FOLDER / f"{draw.__name__}.png", dpi=100)
