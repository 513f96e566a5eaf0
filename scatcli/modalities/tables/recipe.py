"""The config keys for tables."""

from typing import TypeAlias

from pydantic import Field

from scatcli.config.recipe import Principal, Raw, Recipe, one_of
from scatcli.parameters import key
from scatcli.transforms.covariance.parameters import CovarianceParameters

TableTransform: TypeAlias = one_of(CovarianceParameters.section(), Principal, Raw)  # type: ignore[valid-type]


class TableRecipe(Recipe):
    transform: TableTransform = Field(discriminator="kind")
    unskew: bool = key(
        False, "Put a table's skewed columns on a log scale, and hold new values near the training range."
    )
