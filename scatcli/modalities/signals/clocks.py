"""The column of times in a sensor table, and the rate that it shows. This module loads pandas."""

import re

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.modalities.signals.sensor_text import as_numbers
from scatcli.sources.sheets.names import words_of

_CLOCK = re.compile(
    r"(.* )?(date ?)?time ?(stamps?)?( .*)?|(seconds? )?elapsed.*|date|(t|ts|seconds|sec|ms)( .?s)?"
)
_SECONDS_IN_UNIT = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "millis": 1e-3, "us": 1e-6, "ns": 1e-9}
_TIME_OF_DAY = r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)"
_ROWS_SEEN = 50_000
_SPREADSHEET_DAYS = (30_000, 60_000)  # the years 1982 to 2064
_MINUTE_IN_DAYS = 1 / (24 * 60)


def is_clock(name: str) -> bool:
    return bool(_CLOCK.fullmatch(" ".join(words_of(name)))) and name != "T"  # that is a temperature


def stated_rate(frame: pd.DataFrame) -> float | None:
    """In hertz, from a column of times whose unit is clear."""
    for name in filter(is_clock, frame.columns):
        times, unit = _times(frame.head(_ROWS_SEEN), name)
        steps = np.diff(times)
        steps = steps[np.isfinite(steps)]
        usual = np.median(steps) if len(steps) else 0
        if usual > 0 and (unit or _are_seconds(np.nanmedian(times), usual)):
            # Times are rounded, so their mean step is truer than their median. Pauses are left out.
            return float(1 / (steps[(steps > 0) & (steps < 3 * usual)].mean() * (unit or 1)))
    return None


def _are_seconds(time: float, step: float) -> bool:
    """For a clock with no unit. Whole steps could be milliseconds, and a spreadsheet's dates are days."""
    could_be_days = _SPREADSHEET_DAYS[0] < time < _SPREADSHEET_DAYS[1] and step < 1.1 * _MINUTE_IN_DAYS
    return step < 1 and not could_be_days


def _times(frame: pd.DataFrame, name: str) -> tuple[Array, float | None]:
    """The column as numbers, NaN where a cell is no time, and their unit in seconds if that is known."""
    numbers = as_numbers(frame, name)
    if np.isfinite(numbers).mean() > 0.5:
        units = (_SECONDS_IN_UNIT[word] for word in words_of(name) if word in _SECONDS_IN_UNIT)
        return numbers, next(units, None)
    texts = frame[name].astype(str)
    stamps = pd.to_datetime(texts, errors="coerce", format="ISO8601", utc=True)
    if stamps.notna().mean() > 0.5:
        return (stamps - stamps.min()).dt.total_seconds().to_numpy(float), 1
    # Whether 01/02 is in January or February does not matter: the time of day shows the step.
    parts = texts.str.extract(_TIME_OF_DAY).replace(",", ".", regex=True)
    return parts.to_numpy(float) @ [3600, 60, 1], 1
