"""The config keys for tables."""

from typing import TypeAlias

from pydantic import Field

from scatcli.config.recipe import Principal, Raw, Recipe, one_of
from scatcli.transforms.covariance.parameters import CovarianceParameters

TableTransform: TypeAlias = one_of(CovarianceParameters.section(), Principal, Raw)  # type: ignore[valid-type]


class TableRecipe(Recipe):
    transform: TableTransform = Field(discriminator="kind")
