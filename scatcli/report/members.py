"""What a search chose: one set of settings, or a stack of several with a weight each."""

from collections import Counter
from statistics import fmean

from scatcli.experiment.results.names import describe, name_of, without_shared
from scatcli.experiment.results.schema import Member, Row, Run
from scatcli.report.tables import TextTable, shortened

_LONGEST_LABEL = 70


def typical_run(row: Row) -> Run:
    """The one whose chosen values most other runs share."""
    votes = Counter((key, repr(value)) for run in row.runs for key, value in run.chosen.items())
    return max(
        row.runs, key=lambda run: fmean([votes[key, repr(value)] for key, value in run.chosen.items()] or [0])
    )


def choice_label(members: list[Member]) -> str:
    """Short enough for a table's cell: a lone member's settings, or a stack's size."""
    if len(members) == 1:
        return shortened(describe(members[0].settings), _LONGEST_LABEL)
    return f"a stack of {len(members)}"


def members_table(members: list[Member]) -> TextTable:
    differences = without_shared([member.settings for member in members])
    return TextTable(
        ["weight", "settings that differ"],
        [[f"{member.weight:.2f}", name_of(own)] for member, own in zip(members, differences, strict=True)],
    )
