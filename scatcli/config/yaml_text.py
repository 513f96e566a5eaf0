"""YAML as people mean it: `1e-3` is a number, `12:00:00` and `007` are text, and no key comes twice."""

import re
from typing import Any

import yaml

from scatcli.errors import InputError

_REPLACED = {
    "tag:yaml.org,2002:int": r"[-+]?(0|[1-9][0-9_]*)$",
    "tag:yaml.org,2002:float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)$",
    # `no` stays text, as in `train_where: {smoker: no}`; a boolean key still accepts it.
    "tag:yaml.org,2002:bool": r"(?i:true|false)$",
    "tag:yaml.org,2002:timestamp": r"(?!)",
}
_MENDS = {
    "alias": "put quotes around a pattern that starts with *",
    "'\\t'": "indent with spaces, not tabs",
    "escape": "write a path with / or in single quotes",
}
_MAX_VALUES = 100_000


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for name, _ in node.value:
            if isinstance(name, yaml.ScalarNode):
                if name.value in lines:
                    problem = f"{name.value} is given twice, first on line {lines[name.value]}; keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=name.start_mark)
                lines[name.value] = name.start_mark.line + 1
        return node


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag not in _REPLACED]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _tag, _pattern in _REPLACED.items():
    _Loader.add_implicit_resolver(_tag, re.compile(_pattern), None)


def parse(text: str | bytes, origin: str) -> Any:
    try:
        return _bounded(yaml.load(text, _Loader))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = str(error.problem)
        mend = next(
            (f"; {mend}" for cause, mend in _MENDS.items() if cause in f"{error.context} {problem}"), ""
        )
        raise InputError(f"{origin}{line}: {problem}{mend}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{origin} is not UTF-8 text: save it as UTF-8") from error
    except (ValueError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(f"{origin} is not valid YAML: {error}") from error


def _bounded(tree: Any) -> Any:
    """Aliases can make a few lines stand for a cycle, or for billions of values."""
    values = [tree]
    for value in values:
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
        if len(values) > _MAX_VALUES:
            raise ValueError(f"it stands for more than {_MAX_VALUES:,} values")
    return tree


def dump(tree: Any) -> str:
    dumper = type("Dumper", (yaml.SafeDumper,), {"ignore_aliases": lambda self, data: True})
    # Quote whatever either this reader or a standard one would take for something other than text.
    for tag, pattern in _REPLACED.items():
        dumper.add_implicit_resolver(tag, re.compile(pattern), None)  # type: ignore[attr-defined]
    return yaml.dump(
        tree, Dumper=dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
    )
