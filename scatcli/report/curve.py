"""The learning curve: the test score against the number of training samples."""

from statistics import fmean

from scatcli.experiment.results.charts import Chart, Series
from scatcli.experiment.results.names import HEADINGS, formatted, row_label
from scatcli.experiment.results.schema import Row
from scatcli.report.block import Block
from scatcli.report.charts import chart_block
from scatcli.report.drawing import CHANCE
from scatcli.report.scores import is_higher_better, train_count

_PER_CLASS = "split.train_per_class"
SIZE_KEYS = ("split.train_size", _PER_CLASS)
_FAR_ABOVE = 10  # times the worst error; a line for chance up there would flatten the curves


def learning_curve(rows: list[Row], metric: str, is_one_sweep: bool = True) -> list[Block]:
    """Empty unless the rows ask for different training sizes."""
    rows = [row for row in rows if row.metrics[metric] is not None]
    requests = {repr([row.settings.get(key) for key in SIZE_KEYS]) for row in rows}
    if len(requests) < 2:
        return []
    is_per_class = all(isinstance(row.settings.get(_PER_CLASS), int) for row in rows)
    if is_per_class:
        sizes, unit = [row.settings[_PER_CLASS] for row in rows], "training samples per class"
    else:
        sizes, unit = [train_count(row) for row in rows], "training samples"
    # In a sweep with one row a size, any other swept key merely follows the size.
    is_one_curve = is_one_sweep and len(requests) == len(rows)
    ours: dict[str, dict[float, Row]] = {}
    published: dict[str, dict[float, float]] = {}
    chances: dict[float, list[float]] = {}
    for size, row in sorted(zip(sizes, rows, strict=True), key=lambda pair: pair[0]):
        label = "" if is_one_curve else row_label(row.settings, *SIZE_KEYS)
        ours.setdefault(label or "scat", {})[size] = row
        for entry in row.published:
            if entry.metric == metric:
                published.setdefault(f"{entry.label} (published)", {})[size] = entry.value
        if (chance := row.metrics.get(f"chance_{metric}")) is not None:
            chances.setdefault(size, []).append(chance)
    series = [_our_series(label, points, metric) for label, points in ours.items()]
    series += [Series.of(label, list(at), list(at.values()), dashed=True) for label, at in published.items()]
    caption = f"The test {HEADINGS[metric]} against the number of {unit}."
    if is_per_class and any(map(_exceeds_its_request, rows)):
        counts = ", ".join(f"{count:,}" for count in sorted(set(map(train_count, rows))))
        caption += (
            f" Subjects and near copies are kept whole, so the runs trained on {counts} samples in all."
        )
    if any(spread is not None for line in series for spread in line.spread or ()):
        caption += " Bars are one standard deviation over repeats."
    if chances:
        levels, worst = [fmean(values) for values in chances.values()], max(max(line.y) for line in series)
        if not is_higher_better(metric) and min(levels) > _FAR_ABOVE * worst:
            caption += f" Always guessing scores {formatted(metric, fmean(levels))}, far above the chart."
        else:
            series.append(Series.of(CHANCE, list(chances), levels))
            caption += " The dotted line is the score of always guessing."
    scores = [y for line in series for y in line.y]
    log_y = not is_higher_better(metric) and 0 < 4 * min(scores) < max(scores)
    caption += " Both axes are logarithmic." if log_y else " The horizontal axis is logarithmic."
    chart = Chart(
        name="learning-curve",
        title="Learning curve",
        caption=caption,
        x_label=unit,
        y_label=HEADINGS[metric],
        log_x=True,
        log_y=log_y,
        series=series,
    )
    return [chart_block(chart)]


def _exceeds_its_request(row: Row) -> bool:
    return bool(row.classes) and train_count(row) > row.settings[_PER_CLASS] * len(row.classes)


def _our_series(label: str, rows: dict[float, Row], metric: str) -> Series:
    means = [row.metrics[metric] or 0.0 for row in rows.values()]
    return Series.of(
        label, list(rows), means, spread=[row.metrics.get(f"{metric}_std") for row in rows.values()]
    )
