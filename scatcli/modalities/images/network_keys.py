"""The config keys of a pretrained network."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, FiniteFloat, model_validator

from scatcli.parameters import Section, key

USUAL_NETWORK = "facebook/dinov2-small"

Text: TypeAlias = Annotated[str, Field(min_length=1)]


class Network(Section):
    """A frozen [pretrained network](networks.md). It needs the `networks` extra."""

    kind: Literal["network"]
    name: Text | None = key(
        None,
        f"A folder, or a model to download from Hugging Face. Default: `{USUAL_NETWORK}`, if it is here.",
    )
    revision: Text | None = key(None, "A branch, tag or commit there. Default: the copy here, or the latest.")
    checksum: Text | None = key(None, "Refuse any other files. A saved model records it.")
    levels: tuple[FiniteFloat, FiniteFloat] | None = key(
        None, "The values that it sees as black and white, where an integer type's range is 0 to 1."
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.levels and self.levels[0] >= self.levels[1]:
            raise ValueError("levels are black, then white: put the smaller first")
        return self
