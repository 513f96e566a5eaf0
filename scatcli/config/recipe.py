"""The keys that say how samples become predictions. A saved model holds exactly these.

Each kind of data derives its own recipe from `Recipe`, with the sections and transforms that suit it.
"""

import operator
from functools import reduce
from typing import Any, Literal, TypeAlias

from pydantic import Field

from scatcli.models.parameters import MODELS, ModelParameters
from scatcli.parameters import Count, Section, key

Normalization: TypeAlias = Literal["none", "path", "sqrt", "log", "standardize", "log_standardize"]


def one_of(*sections: type[Section]) -> Any:
    """The type of a section that has kinds. The first kind is the default."""
    return reduce(operator.or_, sections)


class Raw(Section):
    """A baseline: the values themselves."""

    kind: Literal["none"]
    standardize: bool = key(True, "Standardise a table's columns.")


class Principal(Section):
    """A baseline: the principal components of the values."""

    kind: Literal["pca"]
    components: Count = key(20, "How many to keep.")
    standardize: bool = key(True, "Standardise a table's columns first.")


AnyModel: TypeAlias = one_of(*(model.section() for model in MODELS.values()))  # type: ignore[valid-type]


class Recipe(Section):
    transform: Any
    normalize: Normalization = key(
        "none", "How coefficients are rescaled. The default depends on the kind of data and the transform."
    )
    components: Count | None = key(
        None, "Give the model only this many principal components of the features."
    )
    model: AnyModel = Field(discriminator="kind")

    @classmethod
    def implied(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """The dotted keys that these ones leave no choice about."""
        model = MODELS.get(settings.get("model.kind", ""))
        return {"transform.kind": "none"} if model and model.READS_COLUMNS else {}

    @property
    def model_type(self) -> type[ModelParameters]:
        model: Any = self.model
        return MODELS[model.kind]

    @property
    def is_balanced(self) -> bool:
        """Whether a rare class counts as much as a common one."""
        return vars(self.model)["class_weight"] == "balanced"

    def as_tree(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
