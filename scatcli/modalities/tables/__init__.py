"""Tables of measurements: CSV, TSV and Excel files, joined into one data set."""

from scatcli.modalities.tables.reader import read_tables
from scatcli.sources.sheets.names import find_column
from scatcli.sources.sheets.sheet import TABLE_SUFFIXES, read_sheet

__all__ = ["TABLE_SUFFIXES", "find_column", "read_sheet", "read_tables"]
