"""A picture of images under the predictions for their tiles."""

import io
import logging
import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from scatcli.arrays import Array
from scatcli.report.drawing import COLOURS, DPI, report_style, shortened
from scatcli.report.lettering import make_legible

log = logging.getLogger(__name__)

_OPACITY = 0.55
_MOST_CLASSES = 20  # more colours than these cannot be told apart
_OTHERS = "#ffffff"
_MOST_OUTLINES = 2500  # the outlines of more tiles would hide the image
# The image varies in lightness, so these differ in hue.
_HUES = (*COLOURS[:3], "#f0e442", "#ff2fb3", "#00e5ff", "#6a1fd0", "#7ce000")


def draw_map(columns: dict[str, Array], overviews: list[Array], classes: Array, maker: str) -> bytes:
    """A PNG with one panel an image. `classes` is empty for numbers, and `maker` is stored in the file."""
    # An image's first tile is the one in its corner. Its name may repeat, if it was given twice.
    firsts = np.flatnonzero((columns["top"] == 0) & (columns["left"] == 0))
    images = np.split(np.arange(len(columns["top"])), firsts[1:])
    with report_style():
        figure, panels = _panels(overviews)
        predictions = columns["prediction"]
        if len(classes):
            colours = _add_legend(figure, predictions, classes)
        else:
            colours = _add_colour_bar(figure, panels, predictions)
        for panel, rows, picture in zip(panels, images, overviews, strict=True):
            _draw_image(panel, picture, {name: cells[rows] for name, cells in columns.items()}, colours[rows])
        for word, mark in make_legible(figure).items():
            log.warning("No installed font can draw %s, so the map shows it as %s.", word, mark)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=DPI, bbox_inches="tight", metadata={"Software": maker})
    return buffer.getvalue()


def _panels(overviews: list[Array]) -> tuple[Figure, list[Any]]:
    aspect = np.clip(np.median([picture.shape[0] / picture.shape[1] for picture in overviews]), 0.2, 3)
    across = min(math.ceil(math.sqrt(len(overviews) * aspect)), len(overviews))
    down = math.ceil(len(overviews) / across)
    width = max(8 / across / max(aspect, 1), 3)
    figure = Figure((across * width + 2.5, down * (width * aspect + 0.6)))
    return figure, [figure.add_subplot(down, across, number + 1) for number in range(len(overviews))]


def _add_legend(figure: Figure, predictions: Array, classes: Array) -> Array:
    """Returns each tile's colour. A model of few classes gives a class the same colour in every map."""
    found, places, counts = np.unique(predictions, return_inverse=True, return_counts=True)
    shown = np.sort(found[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]])
    coloured = classes if len(classes) <= _MOST_CLASSES else shown
    palette = _HUES if len(coloured) <= len(_HUES) else [colormaps["tab20"](n) for n in range(_MOST_CLASSES)]
    colour_of: dict[str, Any] = dict(zip(coloured, palette, strict=False))
    entries = [(shortened(name), colour_of[name], counts[found == name].sum()) for name in shown]
    if len(found) > len(shown):
        entries.append(("other classes", _OTHERS, counts[~np.isin(found, shown)].sum()))
    figure.legend(
        [Patch(facecolor=colour, edgecolor="black", linewidth=0.3, alpha=0.8) for _, colour, _ in entries],
        [f"{name} ({count:,})" for name, _, count in entries],
        title="prediction (tiles)",
        loc="outside right upper",
    )
    return to_rgba_array([colour_of.get(name, _OTHERS) for name in found])[places]


def _add_colour_bar(figure: Figure, panels: list[Any], predictions: Array) -> Array:
    scale = ScalarMappable(Normalize(predictions.min(), predictions.max()), "viridis")
    figure.colorbar(scale, ax=panels, label="prediction", shrink=0.8)
    return scale.to_rgba(predictions)


def _draw_image(panel: Any, picture: Array, tiles: dict[str, Array], colours: Array) -> None:
    top, left = tiles["top"], tiles["left"]
    bottom, right = top + tiles["height"], left + tiles["width"]
    panel.imshow(picture, cmap="gray", vmin=0, vmax=255, extent=(0, right.max(), bottom.max(), 0))
    # A tile at the edge is drawn only where it passes its neighbour, so that no colours mix.
    top, left = top + -top % tiles["height"], left + -left % tiles["width"]
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)]).transpose(2, 0, 1)
    has_outlines = len(top) <= _MOST_OUTLINES
    panel.add_collection(
        PolyCollection(
            list(corners),
            facecolors=colours,
            edgecolors="white",
            linewidths=0.4 * has_outlines,
            antialiased=has_outlines,
            alpha=_OPACITY,
        )
    )
    panel.set_title(shortened(tiles["image"][0]), fontsize=9)
    panel.tick_params(labelsize=8)
