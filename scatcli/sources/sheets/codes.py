"""Numbers that stand for a missing value, such as 999 among ages or 0 among thicknesses."""

import numpy as np

from scatcli.arrays import Array

_NINES = [10**digits - 1 for digits in range(2, 11)]
_LONG_CODES = [
    *(code for nines in _NINES[1:] for code in (nines, nines - 1, nines - 2, nines + 0.9, nines + 0.99)),
    *(nines // 9 * digit for nines in _NINES[1:] for digit in (6, 7, 8)),
    *(32767, 32768, 65535, 2**31 - 1, 2**31),
]
_CODES = np.array([99, 99.9, *_LONG_CODES, *(-code for code in (1, 9, 77, 88, 99, 99.9, *_LONG_CODES))])
_FLOAT_LIMIT = 1e30  # instruments write the largest float for "no data"
_MANY_COLUMNS = 200


def far_out_code(values: Array) -> tuple[int, float] | None:
    """The first column that holds a usual code for "missing" far from its other values, and that code."""
    ends = np.array([np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)])
    for at in np.flatnonzero((_is_code(ends) & np.isfinite(ends)).any(axis=0)):
        column = values[~np.isnan(values[:, at]), at]
        others = column[~_is_code(column)]
        for code in ends[_is_code(ends[:, at]), at]:
            if _is_far_out(code, int(np.sum(column == code)), others, values.shape[1]):
                return int(at), float(code)
    return None


def _is_code(values: Array) -> Array:
    return np.isin(values, _CODES) | (np.abs(values) >= _FLOAT_LIMIT)


def _is_far_out(code: float, count: int, others: Array, columns: int) -> bool:
    if len(others) == 0 or (spread := np.ptp(others)) == 0:
        return False
    if code <= -99 and others.min() >= 0:
        return True
    gap = max(code - others.max(), others.min() - code)
    if gap < abs(code) / 2:
        return False
    # Among thousands of columns of counts, one will reach 999 by chance.
    if columns > _MANY_COLUMNS and not np.any(others % 1):
        return bool(count >= 3 and gap > 3 * spread)
    return bool(gap > 1.5 * spread if count > 1 else abs(code) > 100 and gap > 5 * spread)


def is_otherwise_positive(values: Array) -> bool:
    """Whether values of 0 or less can only be marks, as they cannot be in z-scores or differences."""
    negative = values[(values < 0) & (values > -99)]
    is_signed = len(np.unique(negative)) > 3 or np.count_nonzero(negative % 1) > values.size / 200
    is_scaled_to_one = np.fmax.reduce(values, axis=None, initial=0) == 1
    return not (is_signed or is_scaled_to_one)
