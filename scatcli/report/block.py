"""The unit of a report: a figure, a table or both, under one heading and one file name."""

from dataclasses import dataclass, field
from typing import NamedTuple

from matplotlib.figure import Figure

from scatcli.experiment.results.charts import Record
from scatcli.report.tables import TextTable, measured_table


class Picture(NamedTuple):
    png: str  # in base64
    lines: list[str]  # the text below it


@dataclass(frozen=True)
class Block:
    name: str
    title: str
    caption: str = ""
    figure: Figure | None = None
    records: list[Record] = field(default_factory=list)
    text: TextTable | None = None  # where people need another layout than the records'
    verdicts: list[str] = field(default_factory=list)  # what to conclude, in sentences
    table_notes: list[str] = field(default_factory=list)  # what its columns mean
    pictures: list[Picture] = field(default_factory=list)  # these stand for the figure on the page
    table_is_open: bool = False  # under a figure, a table is usually folded away

    @property
    def table(self) -> TextTable:
        return self.text or measured_table(self.records)
