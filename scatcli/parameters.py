"""Declares a parameter, its limits and its description once, for the estimator, the config and the docs.

A transform or a model lists its parameters in a dataclass that derives from `Parameters`. Its
estimator inherits that dataclass's constructor, and `section()` turns it into a config section.
The descriptions are added to the estimator's docstring.
"""

import dataclasses
import inspect
import re
from functools import cache
from types import NoneType
from typing import Annotated, Any, ClassVar, Literal, TypeAlias, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, model_validator

from scatcli.errors import InputError

Whole: TypeAlias = Annotated[int, Field(strict=True, ge=0)]
Count: TypeAlias = Annotated[int, Field(strict=True, ge=1)]
Number: TypeAlias = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Positive: TypeAlias = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]

_PLAIN_WORDS = {
    r"^\w+ should (be )?": "",
    "less than or equal to": "at most",
    "greater than or equal to": "at least",
    "a valid integer": "a whole number",
    "a valid tuple": "a pair",
    "a valid string": "text",
    "a valid ": "a ",
}


class Section(BaseModel):
    """A part of a config. Its fields are declared with `key`."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    def parameters(self) -> dict[str, Any]:
        """The arguments of the estimator that this section describes."""
        return self.model_dump(exclude={"kind"})


def key(default: Any, description: str, **limits: Any) -> Any:
    """A field of a `Section`. The limits are pydantic's, such as `le=16`."""
    return Field(default, description=description, **limits)


def parameter(default: Any, description: str, **limits: Any) -> Any:
    """A field of a `Parameters` dataclass. Fields declared without it are not config keys."""
    return dataclasses.field(default=default, metadata={"description": description, "limits": limits})


@dataclasses.dataclass(eq=False, repr=False)
class Parameters:
    """Decorate each subclass with `@dataclass(eq=False, repr=False)`, as scikit-learn expects."""

    KIND: ClassVar[str]  # the value of `kind` in a config

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__doc__ and "KIND" not in vars(cls):
            cls.__doc__ = with_descriptions(cls.__doc__, cls)

    @classmethod
    def section(cls) -> type[Section]:
        """The config section with these parameters."""
        # An estimator shares the section of the class that declares its kind.
        return _section(next(base for base in cls.__mro__ if "KIND" in vars(base)))

    def checked(self) -> Section:
        """The parameters' values as a section, or an InputError that names a bad one."""
        section = self.section()
        values = {name: _plain(getattr(self, name)) for name in section.model_fields if name != "kind"}
        try:
            return section.model_validate({"kind": self.KIND, **values})
        except ValidationError as failure:
            place = failure.errors()[0]["loc"]
            raise refusal(failure, str(place[0]) if place else "") from failure

    def implied_values(self) -> dict[str, Any]:
        """Values for the parameters left at None that follow from the others. A section holds these."""
        return {}

    def check_together(self) -> None:
        """Raise InputError for values that are each allowed, but not in this combination."""


def with_descriptions(docstring: str, declared: type[Any]) -> str:
    """The docstring, with the type, default and description of each `parameter` of a dataclass."""
    entries = "".join(
        f"{field.name} : {_type_in_words(field.type)}, default {field.default!r}\n"
        f"    {field.metadata['description']}\n"
        for field in dataclasses.fields(declared)
        if field.metadata
    )
    text, heading = inspect.cleandoc(docstring) + "\n\n", "Parameters\n----------\n"
    if heading in text:  # it describes the parameters that are not config keys
        return text.replace(heading, heading + entries).strip()
    first_heading = re.search(r"^\w+\n-+$", text, re.MULTILINE)
    place = first_heading.start() if first_heading else len(text)
    return f"{text[:place]}{heading}{entries}\n{text[place:]}".strip()


def refusal(failure: ValidationError, name: str) -> InputError:
    """Pydantic's first complaint, about the key `name`, as one plain line."""
    errors = failure.errors()
    first = errors[0]
    if first["type"] == "value_error":
        return InputError(f"{name}: {first['ctx']['error']}".removeprefix(": "))
    if first["type"] in ("missing", "extra_forbidden"):
        problem = "needs the key" if first["type"] == "missing" else "has no key"
        return InputError(f"{name} {problem} {first['loc'][-1]}")
    value = first["input"]
    reasons = dict.fromkeys(_in_plain_words(error["msg"]) for error in errors if error["input"] is value)
    return InputError(f"{name} cannot be {value!r:.80}: expected {', or '.join(reasons)}")


@cache
def _section(declared: type[Parameters]) -> type[Section]:
    def check_together(section: Section) -> Section:
        vars(section).update(declared(**section.parameters()).implied_values())
        declared(**section.parameters()).check_together()
        return section

    types = get_type_hints(declared, include_extras=True)
    fields: dict[str, Any] = {"kind": (Literal[declared.KIND], ...)}
    for field in dataclasses.fields(declared):
        if notes := field.metadata:
            fields[field.name] = (
                types[field.name],
                key(field.default, notes["description"], **notes["limits"]),
            )
    validators: dict[str, Any] = {"check_together": model_validator(mode="after")(check_together)}
    return create_model(
        declared.__name__, __base__=Section, __doc__=declared.__doc__, __validators__=validators, **fields
    )


def _plain(value: Any) -> Any:
    """A grid search hands over NumPy's numbers, which pydantic's strict types refuse."""
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _type_in_words(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None:
        return "None" if annotation is NoneType else getattr(annotation, "__name__", str(annotation))
    if origin is Annotated:
        return _type_in_words(arguments[0])
    if origin is Literal:
        return " or ".join(map(repr, arguments))
    if origin is dict:
        return "dict"
    if origin in (list, tuple):
        return f"{origin.__name__} of {_type_in_words(arguments[0])}"
    return " or ".join(map(_type_in_words, arguments))


def _in_plain_words(message: str) -> str:
    for pattern, words in _PLAIN_WORDS.items():
        message = re.sub(pattern, words, message)
    return message
