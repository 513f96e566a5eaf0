"""Which blocks a results folder gives, and in what order."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from scatcli.experiment.results.charts import Chart
from scatcli.experiment.results.names import row_label
from scatcli.report.block import Block
from scatcli.report.charts import chart_block, learning_curve, spectrum_block
from scatcli.report.classes import class_errors_block, confusion_block, mistakes_block
from scatcli.report.comparison import comparison_blocks
from scatcli.report.errors import scatter_block, sites_block
from scatcli.report.tables import results_records, results_table
from scatcli.report.validation import validation_block

_SAME_SIZE = 0.98  # keeping subjects whole lets training counts differ a little


def blocks_of(results: dict[str, Any], all_rows: bool) -> Iterator[Block]:
    if "study" in results:
        yield Block("measurements", "Measurements", records=results["measurements"])
        yield from (chart_block(Chart.model_validate(chart)) for chart in results["charts"])
        return
    rows, featured = results["rows"], _featured_row(results)
    caption = "Test scores, as the mean over runs ± one standard deviation. The choice is a typical run's."
    yield Block("results", "Results", caption, records=results_records(results), text=results_table(results))
    yield from learning_curve(results)
    yield from comparison_blocks(results, featured)
    for number in range(len(rows)) if all_rows else [featured]:
        label = row_label(rows[number]["settings"]) if len(rows) > 1 else ""
        for block in _row_blocks(rows[number], results["details"][number], results["metric"]):
            yield replace(
                block,
                name=block.name if number == featured else f"{block.name}-row{number}",
                title=f"{block.title}: {label}" if label else block.title,
            )
    spectra = [details.get("spectrum") for details in (*results["details"], results["details"][featured])]
    yield from map(
        spectrum_block, {spectrum["wavelet"]: spectrum for spectrum in spectra if spectrum}.values()
    )


def _featured_row(results: dict[str, Any]) -> int:
    """The best of the rows with the most training samples."""
    rows = results["rows"]
    counts = [row["runs"][0]["train_count"] for row in rows]
    largest = [number for number, count in enumerate(counts) if count >= _SAME_SIZE * max(counts)]
    return min(largest, key=lambda number: rows[number]["metrics"][results["metric"]])


def _row_blocks(row: dict[str, Any], details: dict[str, Any], metric: str) -> Iterator[Block]:
    if details.get("validation"):
        yield validation_block(details["validation"], row["runs"][0]["chosen"], metric)
    if all(run.get("group") is not None for run in row["runs"]):
        yield sites_block(row, metric)
    if details.get("scatter"):
        yield scatter_block(details["scatter"])
    if details.get("confusion"):
        yield confusion_block(details["confusion"])
        yield class_errors_block(details["confusion"])
    if details.get("mistakes"):
        yield mistakes_block(details["mistakes"])
