"""Says how sure a result is: its permutation test, the part of the site, its intervals and its contrast."""

from scatcli.experiment.results.names import HEADINGS, formatted, row_label
from scatcli.experiment.results.schema import Contrast, Row
from scatcli.report.tables import TextTable, shortened


def certainty_notes(rows: list[Row]) -> list[str]:
    """Whole sentences. In a sweep, each row's permutation test is named for the row."""
    notes = [_site_note(rows[0])]
    for row in rows:
        label = f"{row_label(row.settings)}: " if len(rows) > 1 else ""
        notes.append(label + note if (note := _permutation_note(row)) else "")
    return list(filter(None, [*notes, _coverage_note(rows[0]) if len(rows) == 1 else ""]))


def _site_note(row: Row) -> str:
    if not row.site_alone:
        return ""
    figures = " and ".join(
        f"{HEADINGS[name]} {formatted(name, value)} "
        f"(chance {formatted(name, row.metrics.get(f'chance_{name}'))})"
        for name, value in row.site_alone.items()
        if name in HEADINGS
    )
    return (
        f"The site alone gives {figures}. This split puts each site on both sides, so a model can gain by "
        "knowing the site. For the score at a new site, set dataset.group and split.by=group."
    )


def _permutation_note(row: Row) -> str:
    if not (test := row.permutation_test):
        return ""
    figures = "; ".join(
        f"{HEADINGS.get(name, name)} {formatted(name, test.shuffled.get(name))}, p = {p_value:.2g}"
        for name, p_value in test.p_values.items()
    )
    where = " within each site" if test.within_sites else ""
    return f"With the targets shuffled between subjects{where}, {test.count:,} times: {figures}."


def _coverage_note(row: Row) -> str:
    if row.coverage_percent is None:
        return ""
    note = f"The 90% intervals of single predictions held {row.coverage_percent:.1f}% of the true values"
    if row.gap_correlation is not None:
        note += f", and the corrected gap correlates with the target at {row.gap_correlation:.2f}"
    return f"{note}."


def contrast_note(contrast: Contrast) -> str:
    if not contrast.differences:
        return f"Too few subjects were held out to compare the groups of {contrast.by}: set split.by=folds."
    kind = "corrected gap" if contrast.of == "gap_corrected" else "gap"
    adjusted = f"adjusted for {', '.join(contrast.adjusted_for)}" if contrast.adjusted_for else "unadjusted"
    reference = contrast.groups[0]
    note = (
        f"The {kind} against that of {contrast.by} {reference.name} ({reference.subjects:,} subjects), "
        f"{adjusted}. The effect size is the difference in standard deviations of what is left."
    )
    if contrast.slope is not None and contrast.slope > 0:
        note += (
            f" The prediction rises by {contrast.slope:.2f} for each unit of the target, so a real shift "
            "shows at about that share of its size."
        )
    return note


def contrast_table(contrast: Contrast) -> TextTable:
    subjects = {group.name: group.subjects for group in contrast.groups}
    lines = [
        [
            shortened(entry.group),
            f"{subjects[entry.group]:,}",
            formatted("mae", entry.difference, "+"),
            " to ".join(formatted("mae", end, "+") for end in entry.interval),
            f"{entry.effect_size:+.2f}",
            f"{entry.p_value:.2g}",
        ]
        for entry in contrast.differences
    ]
    return TextTable([contrast.by, "subjects", "difference", "95% interval", "effect size", "p"], lines)
