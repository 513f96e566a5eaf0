"""Sheets joined on their ids: measurements side by side or stacked, and other columns looked up."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.tables.keys import VISIT, by_visit, id_text, key_text
from scatcli.sources.sheets.cells import read_numbers
from scatcli.sources.sheets.identifiers import Named, is_visit, named_as
from scatcli.sources.sheets.ids import counts_rows, id_columns, subjects_of, without_longitudinal_suffix
from scatcli.sources.sheets.names import abridge, match_column
from scatcli.sources.sheets.regions import is_freesurfer_id

ColumnReader = Callable[[pd.DataFrame, str], Array]  # one value a row, NaN or None where missing


@dataclass(eq=False)
class _StackedSheets:
    """Sheets with the same feature columns, stacked."""

    sheets: list[pd.DataFrame]
    keys: pd.DataFrame  # a column for each part of the id
    values: pd.DataFrame

    @property
    def name(self) -> str:
        return " + ".join(sheet.attrs["name"] for sheet in self.sheets)


class Join:
    """The rows that every table of measurements has. Other tables only describe those rows.

    `keys` holds the parts of each row's id, and `values` its features. Those in `text` are 0 there.
    """

    def __init__(
        self,
        sheets: list[pd.DataFrame],
        features: list[list[str]],
        id_names: list[str],
        taken: set[str],
        notes: list[str],
        text: set[str],
    ) -> None:
        self.text = text
        self.sheets, self._id_names, self._notes = list(sheets), id_names, notes
        self._taken = taken | {column.casefold() for columns in features for column in columns}
        self.used = [set(columns) for columns in features]
        self._numbered = False
        self._headers: dict[int, str] = {}  # of each part of the id
        self._measured = [bool(columns) for columns in features]
        self._scans_have_visits = self._need_visits(features)
        self.counts_rows = True  # until a table of measurements turns out to name its rows
        blocks = self._stack(features)
        # With one block nothing is matched, so an id may repeat and each row keeps its own cells.
        self._own = blocks[0].sheets if len(blocks) == 1 else []
        self.keys, self.values = (blocks[0].keys, blocks[0].values) if self._own else self._align(blocks)

    @property
    def subject_part(self) -> int:
        """The part of the id that is named for an individual, else the one with the most values."""
        counts = self.keys.nunique()

        def rank(part: int) -> tuple[bool, bool, int]:
            header = self._headers.get(part, "")
            return named_as(header) is Named.INDIVIDUAL, not is_visit(header), counts[part]

        return max(counts.index, key=rank)

    def look_up(self, name: str, read: ColumnReader) -> pd.Series | None:
        """Column `name` for each row, missing where no table gives it; None if no table has the column."""
        own: dict[int, Array] = {}
        joined: dict[tuple[int, ...], list[tuple[pd.DataFrame, Array]]] = {}
        files = []
        for at, sheet in enumerate(self.sheets):
            if (column := match_column(sheet.columns, name)) is None:
                continue
            if any(sheet is mine for mine in self._own):
                self.used[at].add(column)
                own[id(sheet)] = read(sheet, column)
            elif len(own) < len(self._own) or not self._own:
                self.used[at].add(column)
                keys = self._keys(at, self.keys.iloc[:, 0])
                files.append(sheet.attrs["name"])
                joined.setdefault(tuple(keys.columns), []).append((keys, read(sheet, column)))
        if not own and not joined:
            return None
        found = pd.Series(
            [value for s in self._own for value in own.get(id(s), [np.nan] * len(s))], dtype=object
        )
        found = found.reindex(self.keys.index)
        for tables in joined.values():
            keys = pd.concat([keys for keys, _ in tables], ignore_index=True)
            cells = np.concatenate([cells for _, cells in tables])
            matched = self._match(keys, cells, name, " + ".join(files))
            found = found.where(found.notna(), matched)
        return found

    def _match(self, keys: pd.DataFrame, cells: Array, name: str, files: str) -> pd.Series:
        parts = [part for part in keys.columns if part != VISIT]
        if self._numbered or not set(parts) <= set(self.keys.columns):
            raise InputError(f"the measurements lack the id columns to join {files} on; set dataset.id")
        visits = by_visit(self.keys, keys)
        exact, offered = visits or (key_text(self.keys[parts]), key_text(keys[parts]))
        wanted, values = exact, pd.Series(cells, index=offered)
        # A table of participants describes each of their sessions.
        for shorter in () if visits else (without_longitudinal_suffix(exact), subjects_of(exact)):
            wanted = wanted.where(wanted.isin(values.index) | ~shorter.isin(values.index), shorter)
        absent = ~wanted.isin(values.index)
        if absent.all():
            raise _no_common_id("the measurements", self.keys[parts[0]], files, values.index)
        spare = np.sum(~values.index.isin(wanted))
        distinct = values.dropna()
        distinct = distinct[~pd.MultiIndex.from_arrays([distinct.index, distinct]).duplicated()]
        conflicting = distinct.index.duplicated(keep=False)
        if len(distinct) > 2 and conflicting.all():
            raise InputError(
                f"{files} gives several values of '{name}' for every id; set dataset.id to the columns "
                "that name both the subject and the visit, spelt alike in each table"
            )
        ids = id_text(self.keys)
        self._report(f"{files} has no row for", ids[absent])
        self._report(f"{files}: used the subject's row for", ids[wanted != exact])
        self._report(
            f"{files}: dropped conflicting '{name}' values of", ids[wanted.isin(distinct.index[conflicting])]
        )
        if spare:
            self._note(f"{files}: passed over {spare} row(s) that have no measurements")
        return wanted.map(distinct[~conflicting])

    def _report(self, what: str, ids: pd.Series | pd.Index) -> None:
        if len(ids):
            self._note(f"{what} {len(ids)} id(s): {abridge(ids, 4)}")

    def _note(self, note: str) -> None:
        """Each column looked up in a table meets the same unmatched rows."""
        if note not in self._notes:
            self._notes.append(note)

    def _visit_column(self, sheet: pd.DataFrame) -> str | None:
        if len(self.sheets) == 1 or len(self._id_names) > 1:
            return None
        return next((c for c in sheet.columns if c.casefold() not in self._taken and is_visit(c)), None)

    def _need_visits(self, features: list[list[str]]) -> bool:
        """Whether all measurements name their visit, and must be matched with a table in which ids repeat."""
        visits = [self._visit_column(sheet) for sheet in self.sheets]
        kinds = {frozenset(columns) for columns, visit in zip(features, visits, strict=True) if visit}
        if len(kinds) < 2 or not all(v for v, columns in zip(visits, features, strict=True) if columns):
            return False
        return any(
            not sheet[column].is_unique
            for sheet, visit in zip(self.sheets, visits, strict=True)
            if visit
            for column in id_columns(sheet, self._id_names, self._taken | {visit.casefold()}).values()
        )

    def _keys(self, at: int, known: pd.Series | None) -> pd.DataFrame:
        sheet = self.sheets[at]
        columns = id_columns(sheet, self._id_names, self._taken, known)
        if not columns and known is not None:
            raise InputError(f"{sheet.attrs['name']} has no id column to join on; set dataset.id")
        if not columns:
            self._numbered = True
            self._notes.append(
                f"{sheet.attrs['name']}: no id column, so each row is a subject, named by its line"
            )
            prefix = f"{sheet.attrs['name']}:" if len(self.sheets) > 1 else ""
            return pd.DataFrame({0: [f"{prefix}{line}" for line in sheet.index]}, dtype=object)
        visit = self._visit_column(sheet)
        if visit and visit not in columns.values() and (self._scans_have_visits or not self._measured[at]):
            columns[VISIT] = visit
        if self._measured[at]:
            self._headers = columns | self._headers
        if not self.used[at] >= set(columns.values()):
            self.used[at].update(columns.values())
            if not all(map(is_freesurfer_id, columns.values())):  # FreeSurfer's id goes without saying
                self._notes.append(f"{sheet.attrs['name']}: the id is {' + '.join(columns.values())}")
        return pd.DataFrame(
            {part: sheet[column].to_numpy() for part, column in columns.items()}, dtype=object
        )

    def _stack(self, features: list[list[str]]) -> list[_StackedSheets]:
        blocks: dict[frozenset[str], _StackedSheets] = {}
        spelling: dict[str, str] = {}
        for at, columns in enumerate(features):
            if not columns:
                continue
            sheet = self.sheets[at]
            names = [spelling.get(column.casefold(), column) for column in columns]
            spelling |= {name.casefold(): name for name in names}
            block = blocks.get(frozenset(names))
            known = next(iter(blocks.values())).keys.iloc[:, 0] if blocks and not block else None
            keys = self._keys(at, known)
            self.counts_rows &= all(
                counts_rows(sheet[column])
                for column in id_columns(sheet, self._id_names, self._taken, known).values()
            )
            named = (keys.iloc[:, 0] != "").to_numpy()
            if not named.all():
                self._notes.append(
                    f"{sheet.attrs['name']}: dropped {(~named).sum()} row(s) with no id, "
                    f"on line {abridge(sheet.index[~named])}"
                )
                sheet, keys = sheet[named], keys[named].reset_index(drop=True)
                self.sheets[at] = sheet
            new = _StackedSheets(
                [sheet], keys, pd.DataFrame(self._numbers(sheet, columns), columns=names, copy=False)
            )
            blocks[frozenset(names)] = self._append(block, new) if block else new
        return list(blocks.values())

    def _numbers(self, sheet: pd.DataFrame, columns: list[str]) -> Array:
        if self.text.isdisjoint(columns):
            return read_numbers(sheet, columns)
        values, numeric = np.zeros((len(sheet), len(columns))), [c for c in columns if c not in self.text]
        if numeric:
            values[:, np.isin(columns, numeric)] = read_numbers(sheet, numeric)
        return values

    def _append(self, block: _StackedSheets, new: _StackedSheets) -> _StackedSheets:
        if list(block.keys.columns) != list(new.keys.columns):
            raise InputError(f"{block.name} and {new.name} have different id columns; set dataset.id")
        again = id_text(new.keys)[key_text(new.keys).isin(key_text(block.keys))]
        self._notes.append(f"stacked {new.name} under {block.name}: they have the same feature columns")
        self._report(f"{new.name} adds further scans of", again)
        return _StackedSheets(
            block.sheets + new.sheets,
            pd.concat([block.keys, new.keys], ignore_index=True),
            pd.concat([block.values, new.values], ignore_index=True),
        )

    def _align(self, blocks: list[_StackedSheets]) -> tuple[pd.DataFrame, pd.DataFrame]:
        first = blocks[0]
        tables: list[pd.DataFrame] = []
        for block in blocks:
            if self._numbered or list(block.keys.columns) != list(first.keys.columns):
                raise InputError(
                    f"{first.name} and {blocks[-1].name} need the same id columns; set dataset.id"
                )
            table = self._one_row_per_id(block)
            for earlier, other in zip(blocks, tables, strict=False):
                table = _without_shared_columns(table, block.name, other, earlier.name)
            if tables and not table.index.isin(tables[0].index).any():
                raise _no_common_id(first.name, id_text(first.keys), block.name, id_text(block.keys))
            tables.append(table)
        values = pd.concat(tables, axis=1, join="inner")
        for block, table in zip(blocks, tables, strict=True):
            lone = key_text(block.keys).isin(table.index.difference(values.index))
            self._report(
                f"{block.name}: dropped, as another table lacks them,", id_text(block.keys)[lone].unique()
            )
        keys = first.keys.set_index(key_text(first.keys))
        keys = keys[~keys.index.duplicated()].loc[values.index]
        return keys.reset_index(drop=True), values.reset_index(drop=True)

    def _one_row_per_id(self, block: _StackedSheets) -> pd.DataFrame:
        keys, ids = key_text(block.keys), id_text(block.keys)
        repeated = keys.duplicated(keep=False)
        copies = block.values[repeated].set_index(keys[repeated]).reset_index(names="\0").duplicated()
        kept = keys.drop(keys.index[repeated][copies.to_numpy(bool)])
        conflicting = kept.duplicated(keep=False)
        self._report(f"{block.name}: dropped identical repeats of", ids.drop(kept.index).unique())
        self._report(f"{block.name}: dropped the conflicting rows of", ids[kept.index[conflicting]].unique())
        return block.values.loc[kept.index[~conflicting]].set_index(kept[~conflicting])


def _without_shared_columns(
    table: pd.DataFrame, name: str, other: pd.DataFrame, other_name: str
) -> pd.DataFrame:
    """Both hemispheres carry eTIV. Tables that share most columns were meant to be stacked, though."""
    shared = table.columns.intersection(other.columns)
    if 2 * len(shared) > max(table.shape[1], other.shape[1]):
        odd = abridge(table.columns.symmetric_difference(other.columns))
        raise InputError(f"{other_name} and {name} have the same features but for {odd}; set dataset.columns")
    return table.drop(columns=shared)


def _no_common_id(left: str, left_ids: pd.Series, right: str, right_ids: pd.Series | pd.Index) -> InputError:
    return InputError(
        f"no id in {left} ({abridge(left_ids, 4)}) is in {right} ({abridge(right_ids, 4)}); "
        "set dataset.id, or spell the ids alike, leading zeros included"
    )
