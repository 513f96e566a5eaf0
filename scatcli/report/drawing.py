"""What all figures share: the style, the colours, and the way to a PNG."""

import io
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from scatcli.report.tables import shortened

DPI = 150
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#8c6d31")
BLUE, RED = COLOURS[:2]
LIGHT_BLUE = COLOURS[5]
GREY = "#777777"
CHANCE = "chance"  # the label of every line that shows what guessing would score
CHANCE_STYLE: dict[str, Any] = {"color": "black", "linestyle": ":", "marker": ""}

_LABEL_WIDTH = 64  # characters that a label may have for each line
_LINE_WIDTH = 72  # more, since lines break between settings
_STYLE = {
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


@contextmanager
def report_style() -> Iterator[None]:
    """Ours, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(_STYLE, after_reset=True):
        yield


def new_axes(width: float, height: float = 4.2) -> tuple[Figure, Any]:
    figure = Figure((width, height))
    return figure, figure.subplots()


def list_axes(labels: list[str], panels: int = 1, text_lines: int = 1) -> tuple[Figure, Any]:
    """Panels with one line for each label, from the top down."""
    figure = Figure((8.0, 1.3 + (0.16 + 0.12 * text_lines) * len(labels)))
    axes = figure.subplots(1, panels, sharey=True, squeeze=False)[0]
    names = [wrapped(shortened(label, _LABEL_WIDTH * text_lines), _LINE_WIDTH) for label in labels]
    axes[0].set_yticks(range(len(labels)), names)
    axes[0].set_ylim(len(labels) - 0.4, -0.6)
    for panel in axes:
        panel.grid(axis="x")
        panel.tick_params(axis="y", length=0)
    return figure, axes


def wrapped(label: str, width: int) -> str:
    """A list of settings breaks at its commas, so that each key stays beside its value."""
    lines: list[str] = []
    for phrase in re.split(r"(?<=,) (?=[^\W\d])", " ".join(label.split())):
        if lines and len(lines[-1]) + len(phrase) < width:
            lines[-1] += f" {phrase}"
        else:
            lines += textwrap.wrap(phrase, width)
    return "\n".join(lines)


def legend_above(figure: Figure) -> None:
    figure.legend(loc="outside upper right", ncols=4, fontsize=9)


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DPI, metadata={"Software": None})
    return buffer.getvalue()
