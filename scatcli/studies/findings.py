"""What a study finds: charts and measurements, in a form that a report can draw unaided."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from scatcli.experiment.results.charts import Chart, Record


class Findings(NamedTuple):
    measurements: list[Record]
    charts: list[Chart]


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Any:
    """The quotient, or 0 where blank samples leave nothing to divide by."""
    return np.divide(numerator, np.where(np.equal(denominator, 0), np.inf, denominator))
