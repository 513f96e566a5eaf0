"""What a command prints of its results."""

import textwrap

from scatcli.experiment.results.folder import Results
from scatcli.experiment.results.names import HEADINGS, describe, row_label, shared_settings
from scatcli.experiment.results.schema import EvaluationResults, Member, Row, StudyResults, Validation
from scatcli.report.breakdown import (
    UNDEFINED_NOTE,
    all_sites,
    classes_table,
    hardest_first,
    sites_of,
    sites_table,
)
from scatcli.report.certainty import certainty_notes, contrast_note, contrast_table
from scatcli.report.chance import chance_note, row_verdict, sweep_verdicts, validation_verdict
from scatcli.report.members import members_table, typical_run
from scatcli.report.scores import protocol, row_table, sweep_table
from scatcli.report.tables import TextTable, measured_table, shortened
from scatcli.report.trials import trials_table

_WIDTH = 100
_MOST_CLASSES = 12
_MOST_SITES = 30
_LONGEST_NAME = 24


def results_text(results: Results) -> str:
    if isinstance(results, StudyResults):
        return measured_table(results.measurements).plain()
    if len(results.rows) > 1:
        table = sweep_table(results.rows, results.metric, results.comparisons).plain()
        notes = map(_wrapped, sweep_verdicts(results.rows) + certainty_notes(results.rows))
        contrasts = [
            f"{row_label(row.settings)}:\n{_contrast_text(row)}" for row in results.rows if row.contrast
        ]
        return "\n\n".join([table, *notes, *contrasts])
    (row,) = results.rows
    paragraphs = [
        _wrapped(protocol(row)),
        row_table(row).plain(),
        _wrapped(f"{row_verdict(row)} {chance_note(results.metric)}") if row.beats_chance else "",
        *map(_wrapped, certainty_notes([row])),
        _contrast_text(row),
        _sites_text(results, row),
        _classes_text(row),
        _members_text(typical_run(row).members, " in a typical run" if len(row.runs) > 1 else ""),
    ]
    return "\n\n".join(filter(None, paragraphs))


def candidates_text(validation: Validation) -> str:
    table = trials_table(validation.candidates, validation.members, validation.metric)
    is_ranked_stack = len(validation.members) > 1 and "settings" in table.header
    order = ": the members first, and then by held-out squared error" if is_ranked_stack else ""
    return f"Validation {HEADINGS[validation.metric]}{order}\n{table.plain(_WIDTH)}"


def choice_text(validation: Validation) -> str:
    return "\n\n".join(
        filter(None, [_members_text(validation.members), _wrapped(validation_verdict(validation))])
    )


def _contrast_text(row: Row) -> str:
    if not row.contrast:
        return ""
    table = f"\n{contrast_table(row.contrast).plain()}" if row.contrast.differences else ""
    return _wrapped(contrast_note(row.contrast)) + table


def _sites_text(results: EvaluationResults, row: Row) -> str:
    if not (sites := sites_of(row, results.metric)):
        return ""
    table = _with_short_names(sites_table([*sites[:_MOST_SITES], all_sites(results, row, sites)]))
    note = f"\n{UNDEFINED_NOTE}" if table.has_dashes else ""
    which = (
        "Each site,"
        if len(sites) <= _MOST_SITES
        else f"The {_MOST_SITES} worst of {len(sites):,} sites, each"
    )
    return f"{which} scored by a model that never saw it:\n{table.plain()}{note}"


def _classes_text(row: Row) -> str:
    if not row.classes:
        return ""
    classes, title = row.classes, "Each class against the rest"
    if len(classes) > _MOST_CLASSES:
        classes = hardest_first(classes)[:_MOST_CLASSES]
        title = f"The {len(classes)} hardest of {len(row.classes):,} classes (`scat report` lists all)"
    table = _with_short_names(classes_table(classes))
    note = "\nA class that was never predicted has no precision." if table.has_dashes else ""
    return f"{title}{', as the mean over repeats' if len(row.runs) > 1 else ''}:\n{table.plain()}{note}"


def _members_text(members: list[Member], where: str = "") -> str:
    if len(members) > 1:
        shared = shared_settings([member.settings for member in members])
        common = f", all with {describe(shared)}" if shared else ""
        heading = _wrapped(f"Chosen{where}: a stack of {len(members)} models{common}.")
        return f"{heading}\n{members_table(members).plain(_WIDTH)}"
    return _wrapped(f"Chosen{where}: {describe(members[0].settings)}") if members[0].settings else ""


def _with_short_names(table: TextTable) -> TextTable:
    return TextTable(table.header, [[shortened(name, _LONGEST_NAME), *rest] for name, *rest in table.rows])


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH)
