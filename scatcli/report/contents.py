"""Which blocks a results folder gives, and in what order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scatcli.experiment.results.folder import Results
from scatcli.experiment.results.names import HEADINGS, describe, row_label
from scatcli.experiment.results.schema import Comparison, Details, EvaluationResults, Row, StudyResults
from scatcli.report.block import Block
from scatcli.report.breakdown import all_sites, classes_of, shared_sites_of, sites_of
from scatcli.report.certainty import certainty_notes
from scatcli.report.chance import chance_note, sweep_verdicts
from scatcli.report.charts import chart_block, spectrum_block
from scatcli.report.classes import classes_block, confusion_block, roc_block
from scatcli.report.columns import column_notes
from scatcli.report.comparison import comparison_blocks
from scatcli.report.curve import learning_curve
from scatcli.report.errors import scatter_block, sites_block
from scatcli.report.gaps import contrast_block, importance_block
from scatcli.report.members import typical_run
from scatcli.report.mistakes import mistakes_block
from scatcli.report.scores import loss, protocol, row_table, sweep_records, sweep_table, train_count
from scatcli.report.validation import stack_block, validation_block

_SAME_SIZE = 0.98  # keeping subjects whole lets training counts differ a little


def blocks_of(results: Results, all_rows: bool) -> Iterator[Block]:
    if isinstance(results, StudyResults):
        yield Block("measurements", "Measurements", records=results.measurements)
        yield from map(chart_block, results.charts)
        return
    rows, featured = results.rows, _featured_row(results)
    yield results_block(rows, results.metric, results.comparisons)
    yield from learning_curve(rows, results.metric)
    yield from comparison_blocks(results, featured)
    for number in range(len(rows)) if all_rows else [featured]:
        label = row_label(rows[number].settings) if len(rows) > 1 else ""
        for block in _row_blocks(results, rows[number], results.details[number]):
            yield replace(
                block,
                name=block.name if number == featured else f"{block.name}-row{number}",
                title=f"{block.title}: {label}" if label else block.title,
            )
    # One figure for each family. The featured row comes last, so that its spectrum is the one kept.
    spectra = [details.spectrum for details in (*results.details, results.details[featured])]
    yield from map(spectrum_block, {spectrum.wavelet: spectrum for spectrum in spectra if spectrum}.values())


def results_block(rows: list[Row], metric: str, comparisons: Sequence[Comparison] = ()) -> Block:
    if len(rows) > 1:
        table = sweep_table(rows, metric, comparisons)
        caption = f"Test scores, compared by {HEADINGS[metric]}. ± is one standard deviation over repeats."
        dash = "A dash is a setting that the row leaves unset, or a figure that it lacks."
    else:
        table, caption = row_table(rows[0]), protocol(rows[0])
        dash = "A dash is a figure that is not given for that metric."
        run = typical_run(rows[0])
        if run.chosen and len(run.members) == 1:
            caption += f" A typical run chose {describe(run.chosen)}."
    notes = column_notes(table)
    if "chance" in table.header:
        notes.append(chance_note(metric))
    if table.has_dashes:
        notes.append(dash)
    if published := dict.fromkeys(entry.label for row in rows for entry in row.published):
        notes.append(f"Published, and not measured here: {', '.join(published)}.")
    return Block(
        "results",
        "Results",
        caption,
        records=sweep_records(rows, comparisons),
        text=table,
        verdicts=sweep_verdicts(rows) + certainty_notes(rows),
        table_notes=notes,
    )


def _featured_row(results: EvaluationResults) -> int:
    """The best of the rows with the most training samples."""
    counts = [train_count(row) for row in results.rows]
    largest = [number for number, count in enumerate(counts) if count >= _SAME_SIZE * max(counts)]
    return min(largest, key=lambda number: loss(results.metric, results.rows[number].metrics))


def _row_blocks(results: EvaluationResults, row: Row, details: Details) -> Iterator[Block]:
    if sites := sites_of(row, results.metric):
        yield sites_block(sites, all_sites(results, row, sites), results.metric)
    elif len(sites := shared_sites_of(row, results.metric)) > 1:
        yield sites_block(sites, all_sites(results, row, sites), results.metric, held_out=False)
    if details.scatter:
        yield scatter_block(details.scatter, results.data.target)
    if row.contrast and row.contrast.groups:
        yield contrast_block(row.contrast, results.data.target)
    if classes := classes_of(row, details):
        yield classes_block(classes, row.metrics)
    if details.confusion:
        yield confusion_block(details.confusion)
    if details.roc:
        yield roc_block(details.roc, classes)
    if len(details.importance) > 1:
        moved = f"predicted {results.data.target}" if details.scatter else "the score of the predicted class"
        yield importance_block(details.importance, moved)
    if details.mistakes:
        yield mistakes_block(details.mistakes)
    if len(typical_run(row).members) > 1:
        yield stack_block(row)
    if details.validation:
        yield validation_block(details.validation, row.runs[0].members, results.metric)
