"""The test samples that a classifier got most wrong."""

from matplotlib.figure import Figure

from scatcli.experiment.results.schema import Mistake, decoded
from scatcli.report.block import Block
from scatcli.report.drawing import GREY, RED
from scatcli.report.lettering import fitted, text_width

_COLUMNS = 6
_CELL_WIDTH, _CELL_HEIGHT = 1.5, 1.65  # inches
_FONT_POINTS = 8
_TEXT_EMS = 0.86 * _CELL_WIDTH * 72 / _FONT_POINTS  # which leaves a gap between neighbours


def mistakes_block(mistakes: list[Mistake]) -> Block:
    records = [{"id": m.id, "true": m.target, "predicted": m.prediction} for m in mistakes]
    figure = _thumbnails(mistakes) if all(mistake.png for mistake in mistakes) else None
    caption = "The first run's most confident errors, worst first. Wrong labels tend to show up here."
    if figure:
        caption += " The table has the whole names."
    return Block("mistakes", "Worst mistakes", caption, figure, records)


def _thumbnails(mistakes: list[Mistake]) -> Figure:
    columns, lines = min(len(mistakes), _COLUMNS), -(-len(mistakes) // _COLUMNS)
    figure = Figure((_CELL_WIDTH * columns, _CELL_HEIGHT * lines))
    figure.set_layout_engine("none")  # a fixed grid is many times quicker to draw
    width, height = 1 / columns, 1 / lines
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
            ("", mistake.id, GREY),
        ]
        for number, (opening, name, colour) in enumerate(captions):
            text = opening + fitted(name, _TEXT_EMS - text_width(opening))
            middle, baseline = width * (column + 0.5), 1 - height * (line + 0.75 + 0.09 * number)
            figure.text(middle, baseline, text, ha="center", size=_FONT_POINTS, color=colour)
    return figure
