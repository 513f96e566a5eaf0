"""Rewrites the key reference in `config.md` from the schema: `python docs/config_reference.py`."""

import inspect
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from scatcli.config.keys import sections
from scatcli.config.schema import Config, Published

PAGE = Path(__file__).with_name("config.md")
MARK = "<!-- Generated from here on by config_reference.py. -->\n"
_NOUNS = {"integer": "whole number", "string": "text", "boolean": "true or false", "object": "keys"}
_LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def _values(schema: dict[str, Any]) -> str:
    """What a JSON schema allows, in words."""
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
    tables = [_table("Top level", Config, "The keys that belong to no section.")]
    by_section = {"dataset": sections()["dataset"], **sections(), "published": {None: Published}}
    for section, kinds in by_section.items():
        for kind, schema in kinds.items():
            heading = f"`{section}.kind: {kind}`" if kind else f"`{section}`"
            tables.append(_table(heading, schema, inspect.cleandoc(schema.__doc__ or "")))
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n" + "\n".join(tables)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
