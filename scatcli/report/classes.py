"""How a classifier does: by pair of classes, by class, and at every threshold."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from scatcli.arrays import Array
from scatcli.experiment.results.names import formatted
from scatcli.experiment.results.schema import ClassScores, Confusion, Metrics, RocCurve
from scatcli.report.block import Block
from scatcli.report.breakdown import CLASSES_NOTE, classes_table, hardest_first
from scatcli.report.drawing import BLUE, CHANCE, CHANCE_STYLE, COLOURS, RED, legend_above, list_axes, new_axes
from scatcli.report.tables import shortened

_MOST_LARGE = 10  # classes whose names and counts have room for large type
_LEVEL_CHARACTERS = 24  # that fit side by side under a small matrix
_MOST_WRITTEN = 20  # classes whose cells have room for their counts
_MOST_IN_MATRIX = 80  # classes whose names fit along its side
_CONFUSED_SHOWN = 40  # where there are more
_HARDEST_SHOWN = 25


def confusion_block(confusion: Confusion) -> Block:
    classes, counts = confusion.classes, np.array(confusion.counts)
    true, predicted = np.nonzero(counts)
    order = np.lexsort((-counts[true, predicted], true == predicted))  # the commonest mistakes first
    pairs = np.column_stack([true, predicted])[order]
    records = [{"true": classes[t], "predicted": classes[p], "count": int(counts[t, p])} for t, p in pairs]
    caption = "Test samples, summed over runs, on a logarithmic colour scale."
    drawn = list(range(len(classes)))
    if len(classes) > _MOST_IN_MATRIX:
        drawn = sorted(list(dict.fromkeys(pairs.ravel().tolist()))[:_CONFUSED_SHOWN]) or drawn[:1]
        caption += f" The figure has the {len(drawn)} most confused of {len(classes):,} classes."
    figure = _matrix([classes[number] for number in drawn], counts[np.ix_(drawn, drawn)])
    return Block("confusion", "Confusion matrix", caption, figure, records)


def _matrix(classes: list[str], counts: Array) -> Figure:
    side = float(np.clip(3 + 0.25 * len(classes), 3.5, 10.5))
    figure, axes = new_axes(side + (len(classes) > _MOST_WRITTEN), side)  # with room for any colour bar
    # On a linear scale the diagonal would hide every mistake.
    scale = LogNorm(0.5, max(counts.max(), 2))
    colours = colormaps["Blues"].with_extremes(bad="white")
    image = axes.imshow(np.ma.masked_equal(counts, 0), colours, norm=scale, interpolation="nearest")
    axes.spines[:].set_visible(True)
    places, names = range(len(classes)), [shortened(name, 20) for name in classes]
    size = 10 if len(classes) <= _MOST_LARGE else 8
    is_crowded = max(map(len, names)) > max(2, _LEVEL_CHARACTERS // len(names))
    axes.set_xticks(places, names, fontsize=size, rotation=90 if is_crowded else 0)
    axes.set_yticks(places, names, fontsize=size)
    axes.set(xlabel="predicted class", ylabel="true class")
    if len(classes) <= _MOST_WRITTEN:
        for true, predicted in np.argwhere(counts):
            count = counts[true, predicted]
            colour = "white" if scale(count) > 0.6 else "black"
            axes.text(predicted, true, str(count), ha="center", va="center", fontsize=size - 1, color=colour)
    else:
        axes.grid(linewidth=0.3)
        ticks = np.unique(np.geomspace(1, max(counts.max(), 2), 5).round())
        bar = figure.colorbar(image, label="test samples", shrink=0.5, ticks=ticks, format="{x:,.0f}")
        bar.minorticks_off()
    return figure


def classes_block(classes: list[ClassScores], metrics: Metrics) -> Block:
    """`metrics` are the row's."""
    ranked = hardest_first(classes)
    hardest = ranked[:_HARDEST_SHOWN]
    figure, (axes,) = list_axes([scores.name for scores in hardest])
    places = np.arange(len(hardest))
    sensitivities = [scores.sensitivity_percent for scores in hardest]
    axes.plot(sensitivities, places, "o", color=BLUE, label="sensitivity")
    precisions = np.array([scores.precision_percent for scores in hardest], float)
    if not np.isnan(precisions).all():
        axes.plot(precisions, places, "D", color=RED, fillstyle="none", label="precision")
    if (balanced := metrics.get("balanced_accuracy_percent")) is not None:
        label = f"balanced accuracy, {formatted('balanced_accuracy_percent', balanced)}%"
        axes.axvline(balanced, color=BLUE, linestyle="--", linewidth=1, label=label)
    axes.set_xlabel("%")
    legend_above(figure)
    table = classes_table(ranked)
    caption = f"Each class against the rest, as the mean over repeats, hardest first. {CLASSES_NOTE}"
    notes = ["“Tested” counts a sample once for each run that tested it."]
    if table.has_dashes:
        notes.append("A class that was never predicted has no precision.")
    if len(hardest) < len(classes):
        caption += f" The figure has the {len(hardest)} hardest of {len(classes):,} classes."
    records = [{"class": scores.name} | scores.model_dump(exclude={"name"}) for scores in classes]
    return Block(
        "class-errors",
        "Scores by class",
        caption,
        figure,
        records,
        table,
        table_notes=notes,
        table_is_open=True,
    )


def roc_block(curves: list[RocCurve], classes: list[ClassScores]) -> Block:
    by_name = {scores.name: scores for scores in classes}
    caption = (
        "Each curve shows what a class's threshold trades: the share of that class that is found, against "
        "the share of other samples that raise a false alarm. "
        "The curves pool all runs, and AUC is the mean over repeats."
    )
    if len(classes) == len(curves) == 2:  # each is the other's mirror image
        rarer = min(classes, key=lambda scores: scores.tested)
        curves = [curve for curve in curves if curve.name == rarer.name]
    elif len(curves) < len(classes):
        caption += f" These are the {len(curves)} of {len(classes):,} classes with the least AUC."
    figure, axes = new_axes(7.6, 4.6)
    handles, labels = [], []
    for number, curve in enumerate(curves):
        style = {"color": COLOURS[number % len(COLOURS)], "linestyle": "-" if number < len(COLOURS) else "--"}
        handles += axes.plot(curve.false_positive_rate, curve.true_positive_rate, **style)
        area = by_name[curve.name].auc if curve.name in by_name else None
        labels.append(f"{shortened(curve.name, 20)}, AUC {formatted('auc', area)}")
    handles += axes.plot([0, 1], [0, 1], **CHANCE_STYLE)
    axes.set(xlabel="false alarms (1 - specificity)", ylabel="found (sensitivity)")
    axes.grid()
    figure.legend(handles, [*labels, CHANCE], loc="outside right upper", fontsize=9)
    records = [
        {"class": curve.name, "false positive rate": false, "true positive rate": true}
        for curve in curves
        for false, true in zip(curve.false_positive_rate, curve.true_positive_rate, strict=True)
    ]
    return Block("roc", "ROC curves", caption, figure, records)
