"""Rows that share their splits, against the best of them."""

from matplotlib.figure import Figure

from scatcli.experiment.results.names import HEADINGS, describe, formatted, is_baseline, row_label
from scatcli.experiment.results.schema import Comparison, EvaluationResults, Row
from scatcli.report.block import Block
from scatcli.report.drawing import BLUE, GREY, RED, list_axes
from scatcli.report.scores import difference, train_count


def comparison_blocks(results: EvaluationResults, featured: int) -> list[Block]:
    rows, metric = results.rows, results.metric
    behind: dict[int, list[Comparison]] = {}
    for comparison in sorted(results.comparisons, key=lambda comparison: comparison.difference):
        behind.setdefault(comparison.best, []).append(comparison)
    if not behind:
        return []
    bests = sorted(behind, key=lambda best: train_count(rows[best]))
    drawn = featured if featured in behind else bests[-1]
    caption = (
        f"{_at_split(rows[drawn])}Left: each run's test score, and the row's. Right: the paired "
        "difference from the best row, with a 95% interval widened for the overlap between splits."
    )
    if any(is_baseline(row.settings) for row in rows):
        caption += " Baselines, which use no scattering, are orange."
    figure = _draw(rows, drawn, behind[drawn], metric)
    verdicts = [_verdict(rows, best, behind[best], metric) for best in bests]
    return [Block("comparison", "Comparison", caption, figure, verdicts=verdicts)]


def _at_split(row: Row) -> str:
    """Such as `At train_size 300. `, where the sweep varies the split."""
    swept = {k: v for k, v in row.settings.items() if k.startswith("split.") and k != "split.repeats"}
    return f"At {describe(swept)}. " if swept else ""


def _name(row: Row) -> str:
    return row_label(row.settings, *(key for key in row.settings if key.startswith("split.")))


def _verdict(rows: list[Row], best: int, behind: list[Comparison], metric: str) -> str:
    winner = rows[best]
    baseline_won = is_baseline(winner.settings)
    others = [entry for entry in behind if is_baseline(rows[entry.row].settings) != baseline_won]
    rival = (others or behind)[0]
    opening, role = "The best is", "The next"
    if others:
        opening = "A baseline wins:" if baseline_won else "Scattering leads:"
        role = "The best scattering model" if baseline_won else "The best baseline"
    if rival.interval is None:
        certainty = "One run gives no interval."
    elif rival.interval[0] <= 0:
        certainty = "That is within the noise of these splits."
    else:
        certainty = "That is beyond the noise of these splits."
    return (
        f"{_at_split(winner)}{opening} {_name(winner)}, with {HEADINGS[metric]} "
        f"{formatted(metric, winner.metrics[metric])}. {role}, {_name(rows[rival.row])}, "
        f"is behind by {difference(rival, metric)}. {certainty}"
    )


def _draw(rows: list[Row], best: int, behind: list[Comparison], metric: str) -> Figure:
    entries = [Comparison(row=best, best=best, difference=0.0, interval=None), *behind]
    figure, (scores, gaps) = list_axes([_name(rows[entry.row]) for entry in entries], panels=2)
    for place, entry in enumerate(entries):
        row = rows[entry.row]
        colour = RED if is_baseline(row.settings) else BLUE
        of_runs = [value for run in row.runs if (value := run.metrics[metric]) is not None]
        scores.plot(of_runs, [place] * len(of_runs), ".", color=colour, alpha=0.3, markeredgewidth=0)
        scores.plot(row.metrics[metric], place, "o", color=colour)
        gaps.plot(entry.difference, place, "o", color=colour)
        if entry.interval:
            gaps.hlines(place, *entry.interval, color=colour)
    gaps.axvline(0, color=GREY, linestyle="--", linewidth=1)
    scores.set_xlabel(HEADINGS[metric])
    gaps.set_xlabel("behind the best")
    return figure
