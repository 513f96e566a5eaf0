"""Features that are not measured numbers: text with few values, and covariates from any of the tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.sources.dataset import Table
from scatcli.sources.sheets.identifiers import filled, is_site, is_varied, is_visit
from scatcli.sources.sheets.names import abridge, words_of

MOST_VALUES = 30
_LEAST_ROWS_PER_VALUE = 5
_BOOKKEEPING = re.compile(
    "(scanner|batch|plate|split|fold|subset|set|partition|dataset|cohort|source|folder|file|path)(id|name|code)?"
)
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")


@dataclass(frozen=True)
class TableWithText(Table):
    """Its last columns are indicators such as `cut=Ideal`, which stand for the text in `texts`."""

    texts: dict[str, Array] = field(default_factory=dict)  # "" where missing
    levels: dict[str, list[str]] = field(default_factory=dict)

    @property
    def sources(self) -> list[str]:
        """For each column, the one in the file that it comes from."""
        of_text = {name: text for text in self.levels for name in indicator_names(text, self.levels[text])}
        return [of_text.get(column, column) for column in self.columns]

    @classmethod
    def of(
        cls, numbers: Array, columns: list[str], texts: dict[str, Array], levels: Mapping[str, list[str]]
    ) -> "TableWithText":
        if texts:
            numbers = np.hstack([numbers, *(_indicators(texts[name], levels[name]) for name in texts)])
        names = [name for column in texts for name in indicator_names(column, levels[column])]
        return cls(numbers, [*columns, *names], texts, {name: list(levels[name]) for name in texts})


def why_not_a_category(column: pd.Series, is_first: bool) -> str | None:
    """None for a column of text that is a feature by default."""
    name, cells = str(column.name), filled(column)
    count = cells.nunique()
    if not 2 <= count <= min(MOST_VALUES, len(cells) / _LEAST_ROWS_PER_VALUE) or _DATE.match(cells.iloc[0]):
        return "text"
    if is_first and is_varied(cells):
        return "text"  # it names the subject
    if is_site(name) or is_visit(name) or _BOOKKEEPING.fullmatch("".join(words_of(name))):
        return "they say where a row is from"
    return None


def levels_of(name: str, text: Array) -> list[str]:
    levels = np.unique(text[text != ""]).tolist()
    if len(levels) > MOST_VALUES:
        raise InputError(
            f"column '{name}' is text with {len(levels):,} values ({abridge(levels, 4)}), and a feature may "
            f"have {MOST_VALUES}; merge some values, or leave the column out"
        )
    return levels


def in_known_spelling(name: str, text: Array, levels: list[str], notes: list[str]) -> Array:
    """New rows' text as the training rows spelt it. A value that those lacked becomes missing."""
    spelling = {level.casefold(): level for level in levels} | {level: level for level in levels}
    known = np.array([spelling.get(cell) or spelling.get(cell.casefold(), "") for cell in text.tolist()])
    if len(new := text[(known == "") & (text != "")]):
        found = f"column '{name}' holds {abridge(np.unique(new))}, and the model knows only {abridge(levels)}"
        if 2 * len(new) > np.sum(text != ""):
            raise InputError(f"{found}; spell the values as in training")
        notes.append(f"{found}, so it counts as missing in {len(new)} row(s)")
    return known


def indicator_names(column: str, levels: list[str]) -> list[str]:
    return [f"{column}={level}" for level in _marked(levels)]


def _marked(levels: list[str]) -> list[str]:
    """One indicator tells two values apart."""
    return levels[1:] if len(levels) == 2 else levels


def _indicators(text: Array, levels: list[str]) -> Array:
    return np.where((text == "")[:, None], np.nan, text[:, None] == np.array(_marked(levels), str))


def tells_the_target(text: Array, targets: Array) -> bool:
    """Whether each value goes with one class only, or with a band of numbers that no other value shares."""
    is_known = (text != "") & (~np.isnan(targets) if targets.dtype.kind == "f" else targets != "")
    ranks = np.unique(targets[is_known], return_inverse=True)[1]
    bands = pd.Series(ranks).groupby(text[is_known]).agg(["min", "max", "size"]).sort_values("min")
    if bands["size"].sum() - bands["size"].max() - len(bands) < _LEAST_ROWS_PER_VALUE or len(bands) < 2:
        return False  # so few rows may agree by chance
    if targets.dtype.kind != "f":
        return bool((bands["min"] == bands["max"]).all())
    return bool((bands["max"].to_numpy()[:-1] <= bands["min"].to_numpy()[1:]).all())
