"""The test samples that a classifier got most wrong."""

import re
from dataclasses import replace
from itertools import takewhile

from matplotlib.figure import Figure

from scatcli.experiment.results.schema import Mistake, decoded
from scatcli.report.block import Block, Picture
from scatcli.report.drawing import GREY, RED
from scatcli.report.lettering import fitted, text_width

_COLUMNS = 6
_CELL_WIDTH, _CELL_HEIGHT = 1.5, 1.65  # inches
_FONT_POINTS = 8
_TEXT_EMS = 0.86 * _CELL_WIDTH * 72 / _FONT_POINTS  # which leaves a gap between neighbours


def mistakes_block(mistakes: list[Mistake]) -> Block:
    records = [{"id": m.id, "true": m.target, "predicted": m.prediction} for m in mistakes]
    caption = "The first run's most confident errors, worst first. Wrong labels tend to show up here."
    block = Block("mistakes", "Worst mistakes", caption, records=records)
    if not all(mistake.png for mistake in mistakes):
        return block
    pictures = [Picture(m.png or "", [f"is {m.target}", f"read as {m.prediction}", m.id]) for m in mistakes]
    return replace(block, figure=_thumbnails(mistakes), pictures=pictures)


def _own_parts(ids: list[str]) -> list[str]:
    """The files' names, less the opening and the ending that all share. Little else fits under a picture."""
    names = [name.rpartition("/")[2] for name in ids]
    if len(set(names)) < max(len(names), 2):
        return ids
    words = [re.split(r"(?<=[\W_])", name) for name in names]
    opening, ending = _shared_opening(words), _shared_opening([own[::-1] for own in words])
    if opening + ending >= min(map(len, words)):
        return names
    before, after = "…" if opening else "", "…" if ending else ""
    return [before + "".join(own[opening : len(own) - ending]).rstrip("._- ") + after for own in words]


def _shared_opening(words: list[list[str]]) -> int:
    """How many words all of the names begin with."""
    return len(list(takewhile(lambda alike: len(set(alike)) == 1, zip(*words, strict=False))))


def _thumbnails(mistakes: list[Mistake]) -> Figure:
    columns, lines = min(len(mistakes), _COLUMNS), -(-len(mistakes) // _COLUMNS)
    figure = Figure((_CELL_WIDTH * columns, _CELL_HEIGHT * lines))
    figure.set_layout_engine("none")  # a fixed grid is many times quicker to draw
    width, height = 1 / columns, 1 / lines
    ids = [mistake.id for mistake in mistakes]
    if max(map(text_width, ids)) > _TEXT_EMS:
        ids = _own_parts(ids)
    for place, mistake in enumerate(mistakes):
        line, column = divmod(place, columns)
        axes = figure.add_axes(
            (width * (column + 0.1), 1 - height * (line + 0.65), 0.8 * width, 0.62 * height)
        )
        axes.imshow(decoded(mistake.png or ""), interpolation="nearest")
        axes.set_axis_off()
        captions = [
            ("is ", mistake.target, "black"),
            ("read as ", mistake.prediction, RED),
            ("", ids[place], GREY),
        ]
        for number, (opening, name, colour) in enumerate(captions):
            text = opening + fitted(name, _TEXT_EMS - text_width(opening))
            middle, baseline = width * (column + 0.5), 1 - height * (line + 0.75 + 0.09 * number)
            figure.text(middle, baseline, text, ha="center", size=_FONT_POINTS, color=colour)
    return figure
