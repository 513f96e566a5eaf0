"""Results as tables of text, for the terminal, Markdown and HTML."""

import html
import re
from collections import Counter
from typing import Any, NamedTuple

from scatcli.experiment.results.names import HEADINGS, describe, is_baseline, short_key, shown

_DECIMALS = {"mean_dimension": 0, "r2": 3, "correlation": 3}
_BEST_SHOWN = 20
_MARKUP = re.compile(r"[\\|*`\[\]$~]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is plain


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, records: list[dict[str, str]]) -> "TextTable":
        header = list(dict.fromkeys(name for record in records for name in record))
        return cls(header, [[record.get(name, "") for name in header] for record in records])

    def plain(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "".join(f"| {' | '.join(map(_escaped, line))} |\n" for line in lines)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", html.escape(" ".join(text.split()), quote=False))


def measured_table(records: list[dict[str, Any]]) -> TextTable:
    """Records of numbers and text, with four digits to each number."""
    return TextTable.of([{name: _rounded(value) for name, value in record.items()} for record in records])


def _rounded(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return "" if value is None else shown(value)


def with_spread(metrics: dict[str, Any], name: str) -> str:
    mean, spread, decimals = metrics.get(name), metrics.get(f"{name}_std"), _DECIMALS.get(name, 2)
    if mean is None:
        return ""
    return f"{mean:.{decimals}f}" + (
        f" ± {spread:.{decimals}f}" if spread is not None and name in ("error_percent", "mae") else ""
    )


def results_table(results: dict[str, Any]) -> TextTable:
    """One line a row: its settings, our metrics, the published ones, and the most frequent choice."""
    rows, behind = results["rows"], {entry["row"]: entry for entry in results["comparisons"]}
    swept = [
        key for key in dict.fromkeys(key for row in rows for key in row["settings"]) if key != "split.repeats"
    ]
    records = []
    for number, row in enumerate(rows):
        record = {short_key(key): shown(row["settings"].get(key, "")) for key in swept}
        record["runs"] = str(len(row["runs"]))
        for name, heading in HEADINGS.items():
            if any(name in other["metrics"] for other in rows):
                record[heading] = with_spread(row["metrics"], name)
                record |= {
                    entry["label"]: shown(entry["value"])
                    for entry in row["published"]
                    if entry["metric"] == name
                }
        if behind:
            is_best = any(entry["best"] == number for entry in behind.values())
            best = "best (a baseline)" if is_baseline(row["settings"]) else "best"
            record["behind the best (95% interval)"] = (
                difference(behind[number]) if number in behind else best * is_best
            )
        record["chosen"] = describe(usual_choice(row))
        records.append(record)
    return TextTable.of(records)


def results_records(results: dict[str, Any]) -> list[dict[str, Any]]:
    """`results_table` for programs: whole keys, and one number a cell."""
    rows, behind = results["rows"], {entry["row"]: entry for entry in results["comparisons"]}
    swept = dict.fromkeys(key for row in rows for key in row["settings"])
    records = []
    for number, row in enumerate(rows):
        record = {"row": number} | swept | row["settings"] | {"runs": len(row["runs"])} | row["metrics"]
        record |= {
            f"published {entry['metric']}: {entry['label']}": entry["value"] for entry in row["published"]
        }
        if comparison := behind.get(number):
            low, high = comparison["interval"] or (None, None)
            record |= {"best_row": comparison["best"], "behind": comparison["difference"]}
            record |= {"behind_low": low, "behind_high": high}
        records.append(record | {"chosen": describe(usual_choice(row))})
    return records


def difference(comparison: dict[str, Any]) -> str:
    interval = " ({:+.2f} to {:+.2f})".format(*comparison["interval"]) if comparison["interval"] else ""
    return f"{comparison['difference']:+.2f}{interval}"


def usual_choice(row: dict[str, Any]) -> dict[str, Any]:
    """The choice of a typical run: the one whose values most other runs share."""
    choices = [run["chosen"] for run in row["runs"]]
    votes = Counter((key, repr(value)) for choice in choices for key, value in choice.items())
    return max(
        choices,
        key=lambda choice: (
            sum(votes[key, repr(value)] for key, value in choice.items()) / max(len(choice), 1)
        ),
    )


def validation_grid(
    candidates: list[dict[str, Any]], metric: str
) -> tuple[str, list[Any], dict[str, list[float | None]]] | None:
    """Errors by candidate and by the one penalty that all of them vary, if there is one."""
    last_keys = {next(reversed(candidate["settings"]), None) for candidate in candidates}
    if len(last_keys) != 1 or (penalty := last_keys.pop()) is None:
        return None
    values = list(dict.fromkeys(candidate["settings"][penalty] for candidate in candidates))
    lines: dict[str, list[float | None]] = {}
    for candidate in candidates:
        label = describe({key: value for key, value in candidate["settings"].items() if key != penalty})
        lines.setdefault(label, [None] * len(values))[values.index(candidate["settings"][penalty])] = (
            candidate["metrics"][metric]
        )
    return penalty, values, lines


def best_trials(candidates: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The leading candidates, each at the best value of its last penalty."""
    best: dict[str, dict[str, Any]] = {}
    for candidate in sorted(candidates, key=lambda candidate: candidate["metrics"]["smoothed"]):
        best.setdefault(repr(list(candidate["settings"].items())[:-1]), candidate)
    return list(best.values())[:_BEST_SHOWN]


def validation_table(candidates: list[dict[str, Any]], metric: str) -> TextTable:
    """The whole grid where it is narrow enough, or else the best trials."""
    grid = validation_grid(candidates, metric)
    if grid and len(grid[2]) <= 8 and all(len(label) <= 20 for label in grid[2]):
        penalty, values, lines = grid
        cells = [
            ["" if error is None else f"{error:.2f}" for error in errors]
            for errors in zip(*lines.values(), strict=True)
        ]
        header = [short_key(penalty), *(label or HEADINGS[metric] for label in lines)]
        return TextTable(header, [[shown(value), *line] for value, line in zip(values, cells, strict=True)])
    return TextTable(
        [HEADINGS[metric], "settings"],
        [[with_spread(c["metrics"], metric), describe(c["settings"])] for c in best_trials(candidates)],
    )
