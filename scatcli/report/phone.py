"""Lays a finished figure out again for a phone, where the wide one would shrink its text by half."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, FixedLocator

from scatcli.report.drawing import wrapped

WIDTH = 4.2  # inches
_TICK_POINTS = 9
_LINE_HEIGHT = 0.17  # inches
_TICK_CHARACTERS = 28  # in a line of a label beside the axes
_AXIS_CHARACTERS = 32  # in a line of an axis's title
_LIST_AXIS_CHARACTERS = 22  # where names take half of the width
_LINE_CHARACTERS = 48  # across the whole figure
_LEGEND_MARK_CHARACTERS = 8
_MOST_LEVEL_TICKS = 6
_HEIGHT_KEPT = 0.85


def needs_narrowing(figure: Figure) -> bool:
    """A matrix needs room for its cells, so on a phone it scrolls sideways instead."""
    return figure.get_figwidth() > WIDTH and not any(axes.images for axes in figure.axes)


def narrow(figure: Figure) -> None:
    """Wrap the labels and put the legends below, with more height to make room for both."""
    list_height = _wrap_list(figure.axes[0])
    height = max(_HEIGHT_KEPT * figure.get_figheight(), list_height)
    room = _LIST_AXIS_CHARACTERS if list_height else _AXIS_CHARACTERS
    for axes in figure.axes:
        axes.set_xlabel(wrapped(axes.get_xlabel(), room // len(figure.axes)))
        axes.set_ylabel(wrapped(axes.get_ylabel(), _AXIS_CHARACTERS))
        axes.tick_params(axis="x", labelsize=_TICK_POINTS)
        if isinstance(axes.xaxis.get_major_locator(), AutoLocator):
            axes.locator_params(axis="x", nbins=_MOST_LEVEL_TICKS // len(figure.axes))
        if _has_fixed_ticks(axes.xaxis) and len(axes.get_xticks()) > _MOST_LEVEL_TICKS:
            for label in axes.get_xticklabels():
                label.set(rotation=90, horizontalalignment="center", rotation_mode="default")
    for legend in list(figure.legends):
        height += _move_below(figure, legend)
    figure.set_size_inches(WIDTH, height)


def _has_fixed_ticks(axis: Any) -> bool:
    return isinstance(axis.get_major_locator(), FixedLocator)


def _wrap_list(axes: Any) -> float:
    """Wrap the names of a figure that has a line for each, and return the height that they need."""
    if not _has_fixed_ticks(axes.yaxis):
        return 0
    labels = [wrapped(label.get_text(), _TICK_CHARACTERS) for label in axes.get_yticklabels()]
    axes.set_yticks(axes.get_yticks(), labels)
    axes.tick_params(axis="y", labelsize=_TICK_POINTS)
    lines = max(label.count("\n") + 1 for label in labels)
    return 1 + _LINE_HEIGHT * (lines + 0.3) * len(labels)


def _move_below(figure: Figure, legend: Any) -> float:
    """Returns the height that the legend takes."""
    labels = [text.get_text() for text in legend.get_texts()]
    columns = max(_LINE_CHARACTERS // (max(map(len, labels)) + _LEGEND_MARK_CHARACTERS), 1)
    font = legend.get_texts()[0].get_fontproperties().copy()
    font.set_size(_TICK_POINTS)
    legend.remove()
    figure.legend(legend.legend_handles, labels, loc="outside lower center", ncols=columns, prop=font)
    return (_LINE_HEIGHT + 0.03) * -(-len(labels) // columns)
