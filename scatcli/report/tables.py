"""Results as tables of text, for the terminal, Markdown and HTML."""

import json
from collections import Counter
from typing import Any, NamedTuple

HEADINGS = {
    "error_percent": "error %",
    "balanced_accuracy_percent": "balanced accuracy %",
    "mean_dimension": "mean dimension",
    "mae": "MAE",
    "rmse": "RMSE",
    "r2": "R²",
    "correlation": "correlation",
}
_DECIMALS = {"mean_dimension": 0, "r2": 3, "correlation": 3}
_BEST_SHOWN = 20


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


def shown(value: Any) -> str:
    return (
        value if isinstance(value, str) else f"{value:g}" if isinstance(value, float) else json.dumps(value)
    )


def short_key(dotted: str) -> str:
    """`J` for `transform.J`, and `model` for `model.kind`."""
    return dotted.removesuffix(".kind").rpartition(".")[2]


def describe(settings: dict[str, Any]) -> str:
    return ", ".join(f"{short_key(key)} {shown(value)}" for key, value in settings.items())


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
            record["behind the best (95% interval)"] = (
                _difference(behind[number]) if number in behind else "best" * is_best
            )
        record["chosen"] = describe(usual_choice(row))
        records.append(record)
    return TextTable.of(records)


def _difference(comparison: dict[str, Any]) -> str:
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
    best: dict[str, dict[str, Any]] = {}
    for candidate in sorted(candidates, key=lambda candidate: candidate["metrics"]["smoothed"]):
        best.setdefault(repr(list(candidate["settings"].items())[:-1]), candidate)
    return TextTable(
        [HEADINGS[metric], "settings"],
        [
            [with_spread(c["metrics"], metric), describe(c["settings"])]
            for c in list(best.values())[:_BEST_SHOWN]
        ],
    )
