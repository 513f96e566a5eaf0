"""`dataset.missing` and `dataset.train_where`, for the columns of lists and array files. Loads pandas."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.sources.dataset import Scalar
from scatcli.sources.sheets.names import abridge
from scatcli.sources.sheets.targets import has_value


def without_codes(cells: Array, missing: list[Scalar] | Scalar) -> Array:
    """The cells, with "" for each of the `missing` codes."""
    return np.where(has_value(pd.Series(cells), missing), "", cells)


def trainable_rows(
    columns: Mapping[str, Array], wanted: Mapping[str, Scalar | list[Scalar]], notes: list[str]
) -> Array:
    """Where each of `columns` holds a value that is `wanted` for it."""
    trainable = np.all([has_value(pd.Series(columns[name]), wanted[name]) for name in wanted], axis=0)
    if not trainable.any():
        seen = "; ".join(f"'{name}' holds {abridge(np.unique(columns[name]))}" for name in wanted)
        raise InputError(f"no sample meets dataset.train_where: {seen}")
    notes.append(f"train_where omits {(~trainable).sum()} sample(s), which are only predicted.")
    return np.asarray(trainable)
