"""Rows that share their splits, against the best of them."""

from typing import Any

from matplotlib.figure import Figure

from scatcli.experiment.results.names import HEADINGS, describe, is_baseline, row_label
from scatcli.report.block import Block
from scatcli.report.drawing import BLUE, GREY, RED, list_axes
from scatcli.report.tables import difference


def comparison_blocks(results: dict[str, Any], featured: int) -> list[Block]:
    rows, metric = results["rows"], results["metric"]
    behind: dict[int, list[dict[str, Any]]] = {}
    for comparison in sorted(results["comparisons"], key=lambda comparison: comparison["difference"]):
        behind.setdefault(comparison["best"], []).append(comparison)
    if not behind:
        return []
    bests = sorted(behind, key=lambda best: rows[best]["runs"][0]["train_count"])
    drawn = featured if featured in behind else bests[-1]
    split = _split(rows[drawn])
    caption = (
        f"{f'At {split}. ' if split else ''}Left: each run's test error, and their mean. Right: the paired "
        "difference from the best row, with a 95% interval widened for the overlap between splits."
    )
    if any(is_baseline(row["settings"]) for row in rows):
        caption += " Baselines, which use no scattering, are orange."
    figure = _draw(rows, drawn, behind[drawn], metric)
    verdicts = [_verdict(rows, best, behind[best], metric) for best in bests]
    return [Block("comparison", "Comparison", caption, figure, verdicts=verdicts)]


def _split(row: dict[str, Any]) -> str:
    return describe(
        {k: v for k, v in row["settings"].items() if k.startswith("split.") and k != "split.repeats"}
    )


def _name(row: dict[str, Any]) -> str:
    return row_label(row["settings"], *(key for key in row["settings"] if key.startswith("split.")))


def _verdict(rows: list[dict[str, Any]], best: int, behind: list[dict[str, Any]], metric: str) -> str:
    winner = rows[best]
    baseline_won = is_baseline(winner["settings"])
    others = [entry for entry in behind if is_baseline(rows[entry["row"]]["settings"]) != baseline_won]
    rival = (others or behind)[0]
    opening, role = "The best is", "The next"
    if others:
        opening = "A baseline wins:" if baseline_won else "Scattering leads:"
        role = "The best scattering model" if baseline_won else "The best baseline"
    if rival["interval"] is None:
        certainty = "One run gives no interval."
    elif rival["interval"][0] <= 0:
        certainty = "That is within the noise of these splits."
    else:
        certainty = "That is beyond the noise of these splits."
    return (
        f"{f'At {_split(winner)}. ' if _split(winner) else ''}{opening} {_name(winner)}, with "
        f"{HEADINGS[metric]} {winner['metrics'][metric]:.2f}. {role}, {_name(rows[rival['row']])}, "
        f"is behind by {difference(rival)}. {certainty}"
    )


def _draw(rows: list[dict[str, Any]], best: int, behind: list[dict[str, Any]], metric: str) -> Figure:
    entries = [{"row": best, "difference": 0.0, "interval": None}, *behind]
    figure, (errors, gaps) = list_axes([_name(rows[entry["row"]]) for entry in entries], panels=2)
    for place, entry in enumerate(entries):
        row = rows[entry["row"]]
        colour = RED if is_baseline(row["settings"]) else BLUE
        scores = [run["metrics"][metric] for run in row["runs"]]
        errors.plot(scores, [place] * len(scores), ".", color=colour, alpha=0.3, markeredgewidth=0)
        errors.plot(row["metrics"][metric], place, "o", color=colour)
        gaps.plot(entry["difference"], place, "o", color=colour)
        if entry["interval"]:
            gaps.hlines(place, *entry["interval"], color=colour)
    gaps.axvline(0, color=GREY, linestyle="--", linewidth=1)
    errors.set_xlabel(HEADINGS[metric])
    gaps.set_xlabel("behind the best")
    return figure
