"""Rewrites the key reference in `config.md` from the schema: `python docs/config_reference.py`."""

import inspect
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from scatcli.config.keys import sections_of
from scatcli.config.recipe import Recipe
from scatcli.config.schema import Config, Published
from scatcli.modalities.registry import MODALITIES

PAGE = Path(__file__).with_name("config.md")
MARK = "<!-- Generated from here on by config_reference.py. -->\n"
_NOUNS = {"integer": "whole number", "string": "text", "boolean": "true or false", "object": "keys"}
_LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def _values(schema: dict[str, Any]) -> str:
    """What a JSON schema allows, in words."""
    if "$ref" in schema:
        return "keys"
    if "anyOf" in schema:
        return "; ".join(dict.fromkeys(map(_values, schema["anyOf"])))
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{value}`" for value in schema.get("enum") or [schema["const"]])
    if schema["type"] == "array":
        return "pair" if "prefixItems" in schema else "list"
    limits = [f"{sign} {schema[name]:,.10g}" for name, sign in _LIMITS.items() if name in schema]
    return f"{_NOUNS.get(schema['type'], schema['type'])} {', '.join(limits)}".strip()


def _table(heading: str, schema: type[BaseModel], description: str) -> str:
    lines = [f"### {heading}\n\n{description}\n", "| Key | Values | Default | Meaning |", "|---|---|---|---|"]
    properties = schema.model_json_schema()["properties"]
    for name, field in schema.model_fields.items():
        if field.description:
            default = "" if field.is_required() else f"`{json.dumps(field.default).strip(chr(34))}`"
            lines.append(f"| `{name}` | {_values(properties[name])} | {default} | {field.description} |")
    return "\n".join(lines) + "\n"


def page() -> str:
    tables = [
        _table("The protocol", Config, "Top-level keys that say how a recipe is scored."),
        _table("The recipe", Recipe, "Top-level keys that shape a model, beside the sections below."),
    ]
    # Each section once, with the kinds of data that have it.
    users: dict[tuple[str, str | None, type[BaseModel]], list[str]] = {}
    owners = {"": Config} | {name: modality.recipe_type for name, modality in MODALITIES.items()}
    for data, owner in owners.items():
        for section, kinds in sections_of(owner).items():
            for kind, schema in kinds.items():
                users.setdefault((section, kind, schema), []).append(data)
    users["published", None, Published] = [""]
    for section in dict.fromkeys(section for section, _, _ in users):
        for (name, kind, schema), data in users.items():
            if name == section:
                heading = f"`{section}.kind: {kind}`" if kind else f"`{section}`"
                is_general = data == [""] or len(data) == len(MODALITIES)
                suffix = "" if is_general else f", for {' and '.join(data)}"
                tables.append(_table(heading + suffix, schema, inspect.cleandoc(schema.__doc__ or "")))
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n" + "\n".join(tables)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
