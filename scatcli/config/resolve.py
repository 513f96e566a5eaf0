"""Fills in the defaults that depend on the kind of data, and validates the result."""

import re
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from scatcli.config.blocks import flattened
from scatcli.config.keys import Tree, applies, sections
from scatcli.config.schema import Config
from scatcli.errors import InputError
from scatcli.sources.dataset import DatasetSpec, Task

Schema = TypeVar("Schema", bound=BaseModel)

_PLAIN_WORDS = {
    r"^\w+ should (be )?": "",
    "less than or equal to": "at most",
    "greater than or equal to": "at least",
    "a valid integer": "a whole number",
    "a valid tuple": "a pair",
    "a valid string": "text",
    "a valid ": "a ",
}


def dataset_spec(tree: Tree) -> DatasetSpec:
    return _validated(DatasetSpec, tree["dataset"], "dataset")


def with_kinds(tree: Tree, is_table: bool, task: Task) -> Tree:
    """The tree with the keys that have no single default."""
    model = {"kind": _default_model(tree, task)} | tree.get("model", {})
    transform = {"kind": "covariance" if is_table else "wavelet"}
    for dotted, value in implied(flattened({"model": model, "transform": tree.get("transform", {})})).items():
        transform[dotted.partition(".")[2]] = value
    return (
        {"normalize": "none" if is_table else "sqrt"}
        | tree
        | {"model": model, "transform": transform | tree.get("transform", {})}
    )


def implied(settings: dict[str, Any]) -> dict[str, Any]:
    """The transform's keys that these dotted keys leave no choice about."""
    if settings.get("model.kind") == "vnn":
        return {"transform.kind": "none"}
    return {"transform.pooling": "global"} if settings.get("transform.rotation_invariant") is True else {}


def _default_model(tree: Tree, task: Task) -> str:
    """The task's usual model or, if that lacks a key that is set, the first kind that has them all."""
    usual, kinds = "affine" if task == "classification" else "ridge", sections()["model"]
    suited = (k for k in (usual, *kinds) if tree.get("model", {}).keys() <= kinds[k].model_fields.keys())
    return next(suited, None) or usual


def resolve(tree: Tree, is_table: bool, task: Task) -> Config:
    tree = with_kinds(tree, is_table, task)
    for section in ("transform", "model"):
        for name in tree[section]:
            if not applies(f"{section}.{name}", tree):
                kinds = [
                    str(kind) for kind, schema in sections()[section].items() if name in schema.model_fields
                ]
                raise InputError(
                    f"{section}.{name} belongs to {section}.kind: {' or '.join(kinds)}, and this one is "
                    f"{tree[section]['kind']}: remove the key, or set the kind"
                )
    if tree["transform"]["kind"] == ("wavelet" if is_table else "covariance"):
        data = "a table" if is_table else "images"
        raise InputError(f"transform.kind: {tree['transform']['kind']} does not apply to {data}: remove it")
    config = _validated(Config, tree)
    if is_table and (
        config.preprocess != type(config.preprocess)() or config.augment != type(config.augment)()
    ):
        raise InputError("preprocess and augment apply to images; for a table, see transform.standardize")
    if not is_table and config.model.kind == "vnn":
        raise InputError("model.kind: vnn applies to tables: choose another model")
    return config


def check_task(config: Config, task: Task) -> None:
    if task == "regression" and config.model.kind == "affine":
        raise InputError(
            "model.kind: affine predicts classes, and the target is numbers: choose "
            "ridge, svm or kernel_ridge, or set dataset.task"
        )
    if task == "regression" and config.split.train_per_class:
        raise InputError("split.train_per_class needs classes: use split.train_size")
    if task == "classification" and (config.average > 1 or getattr(config.model, "log_target", False)):
        raise InputError(
            "average and model.log_target apply to numbers, and the target is classes: remove them"
        )


def _validated(schema: type[Schema], values: Any, *section: str) -> Schema:
    try:
        return schema.model_validate(values)
    except ValidationError as failure:
        errors = failure.errors()
        place = [str(part) for part in (*section, *errors[0]["loc"])]
        # Pydantic's places also name the kind, and the members of a union.
        if len(place) > 1 and place[1] in sections().get(place[0], {}):
            del place[1]
        dotted = ".".join(place[: 2 if place and place[0] in sections() else 1])
        if errors[0]["type"] == "value_error":
            raise InputError(f"{dotted}: {errors[0]['ctx']['error']}".removeprefix(": ")) from failure
        if errors[0]["type"] in ("missing", "extra_forbidden"):
            problem = "needs the key" if errors[0]["type"] == "missing" else "has no key"
            raise InputError(f"{dotted} {problem} {place[-1]}") from failure
        value = errors[0]["input"]
        reasons = dict.fromkeys(_plain(error["msg"]) for error in errors if error["input"] is value)
        raise InputError(f"{dotted} cannot be {value!r:.80}: expected {', or '.join(reasons)}") from failure


def _plain(message: str) -> str:
    for pattern, words in _PLAIN_WORDS.items():
        message = re.sub(pattern, words, message)
    return message
