"""Where a classifier goes wrong: by pair of classes, by class, and by sample."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from scatcli.experiment.results.schema import decoded
from scatcli.report.block import Block
from scatcli.report.drawing import BLUE, GREY, RED, list_axes, new_axes, shortened

_MOST_WRITTEN = 20  # classes whose cells have room for their counts
_MOST_NAMED = 80
_WORST_SHOWN = 25
_THUMBNAIL_COLUMNS = 6


def confusion_block(confusion: dict[str, Any]) -> Block:
    classes, counts = confusion["classes"], np.array(confusion["counts"])
    side = float(np.clip(3.5 + 0.2 * len(classes), 4.5, 10.5))
    figure, axes = new_axes(side + 1, side)
    # On a linear scale the diagonal would hide every mistake.
    scale = LogNorm(0.5, max(counts.max(), 2))
    colours = colormaps["Blues"].with_extremes(bad="white")
    image = axes.imshow(np.ma.masked_equal(counts, 0), colours, norm=scale, interpolation="nearest")
    axes.spines[:].set_visible(True)
    places = range(0, len(classes), -(-len(classes) // _MOST_NAMED))
    names = [shortened(classes[place], 20) for place in places]
    size = 9 if len(classes) <= _MOST_WRITTEN else 7
    axes.set_xticks(places, names, fontsize=size, rotation=90 if max(map(len, names)) > 2 else 0)
    axes.set_yticks(places, names, fontsize=size)
    axes.set(xlabel="predicted class", ylabel="true class")
    if len(classes) <= _MOST_WRITTEN:
        for true, predicted in np.argwhere(counts):
            count = counts[true, predicted]
            colour = "white" if scale(count) > 0.6 else "black"
            axes.text(predicted, true, str(count), ha="center", va="center", fontsize=7.5, color=colour)
    else:
        axes.grid(linewidth=0.3)
        ticks = np.unique(np.geomspace(1, max(counts.max(), 2), 5).round())
        bar = figure.colorbar(image, label="test samples", shrink=0.5, ticks=ticks, format="{x:,.0f}")
        bar.minorticks_off()
    pairs = sorted(np.argwhere(counts).tolist(), key=lambda pair: (pair[0] == pair[1], -counts[*pair]))
    records = [{"true": classes[t], "predicted": classes[p], "count": int(counts[t, p])} for t, p in pairs]
    caption = "Test samples, summed over runs, on a logarithmic colour scale."
    return Block("confusion", "Confusion matrix", caption, figure, records)


def class_errors_block(confusion: dict[str, Any]) -> Block:
    records = [
        {"class": name, "tested": sum(line), "wrong": (wrong := sum(line) - line[place])}
        | {"error %": 100 * wrong / sum(line)}
        for place, (name, line) in enumerate(zip(confusion["classes"], confusion["counts"], strict=True))
        if sum(line)
    ]
    mean = float(np.mean([record["error %"] for record in records]))
    worst = sorted(records, key=lambda record: -record["error %"])[:_WORST_SHOWN]
    figure, (axes,) = list_axes([record["class"] for record in worst])
    axes.barh(range(len(worst)), [record["error %"] for record in worst], color=BLUE, height=0.65)
    axes.axvline(mean, color=GREY, linestyle="--")
    axes.set(xlabel="error %", xlim=(0, None))
    caption = f"Balanced accuracy is {100 - mean:.2f}%: the dashed line is the mean error over classes."
    if len(worst) < len(records):
        caption += (
            f" The figure has the {len(worst)} hardest of {len(records)} classes, and the table has all."
        )
    return Block("class-errors", "Errors by class", caption, figure, records)


def mistakes_block(mistakes: list[dict[str, Any]]) -> Block:
    records = [{"id": m["id"], "true": m["target"], "predicted": m["prediction"]} for m in mistakes]
    figure = _thumbnails(mistakes) if all(mistake.get("png") for mistake in mistakes) else None
    caption = "The first run's most confident errors, worst first. Wrong labels tend to show up here."
    return Block("mistakes", "Worst mistakes", caption, figure, records)


def _thumbnails(mistakes: list[dict[str, Any]]) -> Figure:
    lines = -(-len(mistakes) // _THUMBNAIL_COLUMNS)
    figure = Figure((9.0, 1.65 * lines))
    figure.set_layout_engine("none")  # a fixed grid is many times quicker to draw
    width, height = 1 / _THUMBNAIL_COLUMNS, 1 / lines
    for place, mistake in enumerate(mistakes):
        line, column = divmod(place, _THUMBNAIL_COLUMNS)
        axes = figure.add_axes(
            (width * (column + 0.1), 1 - height * (line + 0.65), 0.8 * width, 0.62 * height)
        )
        axes.imshow(decoded(mistake["png"]), interpolation="nearest")
        axes.set_axis_off()
        captions = {
            f"is {shortened(mistake['target'], 17)}": "black",
            f"read as {shortened(mistake['prediction'], 15)}": RED,
            shortened(mistake["id"], 22): GREY,
        }
        for number, (text, colour) in enumerate(captions.items()):
            middle, baseline = width * (column + 0.5), 1 - height * (line + 0.75 + 0.09 * number)
            figure.text(middle, baseline, text, ha="center", fontsize=8, color=colour)
    return figure
