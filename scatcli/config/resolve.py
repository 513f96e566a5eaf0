"""Fills in the defaults that depend on the kind of data and the task, and validates the result."""

from copy import deepcopy
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from scatcli.config.choices import flattened
from scatcli.config.keys import Keys, Tree, sections_of
from scatcli.config.recipe import Recipe
from scatcli.config.schema import Config, Contrast
from scatcli.errors import InputError
from scatcli.models.parameters import MODELS
from scatcli.parameters import refusal
from scatcli.sources.dataset import DatasetSpec, Task, as_list

Schema = TypeVar("Schema", bound=BaseModel)


def dataset_spec(tree: Tree) -> DatasetSpec:
    """The columns of a contrast are kept too, so that the reader finds them."""
    spec = _validated(DatasetSpec, tree["dataset"], "dataset")
    contrast = _validated(Contrast, tree.get("contrast") or {}, "contrast")
    if contrast.by is None:
        return spec
    return spec.model_copy(update={"keep": [*as_list(spec.keep), contrast.by, *as_list(contrast.adjust)]})


class Resolver:
    """Turns a tree into a config and a recipe, for one kind of data and one task."""

    def __init__(self, recipe_type: type[Recipe], every_key: Keys, data_kind: str, task: Task) -> None:
        self.recipe_type, self.every_key, self.data_kind, self.task = recipe_type, every_key, data_kind, task
        self.keys = Keys([recipe_type])

    def config(self, tree: Tree) -> Config:
        return _validated(Config, {name: tree[name] for name in Config.model_fields if name in tree})

    def recipe(self, tree: Tree) -> Recipe:
        tree = self.with_kinds(tree)
        self._refuse_keys_of_other_data(tree)
        self._refuse_keys_of_other_kinds(tree)
        recipe = _validated(
            self.recipe_type, {name: tree[name] for name in self.keys.of_recipe if name in tree}
        )
        if recipe.model_type.READS_COLUMNS and recipe.transform.kind != "none":
            raise InputError(
                f"model.kind: {recipe.model_type.KIND} reads the columns themselves, "
                "so it needs transform.kind: none"
            )
        return recipe

    def with_kinds(self, tree: Tree) -> Tree:
        """The tree with the kinds of its model and transform, and what its keys imply, filled in."""
        model = {"kind": self._default_model(tree)} | tree.get("model", {})
        chosen = flattened(
            {name: tree[name] for name in self.keys.of_recipe if name in tree} | {"model": model}
        )
        defaults = {"transform.kind": next(iter(self.keys.sections["transform"]))} | self.recipe_type.implied(
            chosen
        )
        filled = deepcopy(tree) | {"model": model}
        for dotted, value in defaults.items():
            section, _, name = dotted.rpartition(".")
            (filled.setdefault(section, {}) if section else filled).setdefault(name, value)
        return filled

    def with_choice(self, tree: Tree, choice: dict[str, Any]) -> tuple[Tree, dict[str, Any]]:
        """Set those keys of a search or sweep that apply to the resulting kinds, and say which they were."""
        kinds = {dotted: value for dotted, value in choice.items() if dotted.endswith(".kind")}
        tree = self.every_key.assigned(tree, self.recipe_type.implied(choice) | kinds)
        filled = self.with_kinds(tree)
        model = MODELS[filled["model"]["kind"]]
        values = filled["model"] | {k.removeprefix("model."): v for k, v in choice.items()}
        settings = {
            dotted: value
            for dotted, value in choice.items()
            if self.every_key.applies(dotted, filled)
            and (not dotted.startswith("model.") or model.applies(dotted.removeprefix("model."), values))
        }
        return self.every_key.assigned(tree, settings), settings

    def check_task(self, config: Config, recipe: Recipe) -> None:
        """Refuse keys that do not suit the target, once it is known to be classes or numbers."""
        target = "classes" if self.task == "classification" else "numbers"
        if config.metric and (config.metric == "mae") != (self.task == "regression"):
            raise InputError(f"metric: {config.metric} does not apply to {target}: remove it")
        if self.task == "regression" and config.split.train_per_class:
            raise InputError("split.train_per_class needs classes: use split.train_size")
        if self.task == "classification" and config.average not in (1, "auto"):
            raise InputError(
                "a count for average applies to numbers, and the target is classes: write `auto`"
            )
        recipe.model_type.check_task(self.task, vars(recipe.model))

    def _default_model(self, tree: Tree) -> str:
        """The task's usual model or, if that lacks a key that is set, the first kind that has them all."""
        usual = next(kind for kind, model in MODELS.items() if self.task in model.TASKS)
        names, chosen = self.keys.sections["model"], tree.get("model", {}).keys()
        return next((kind for kind in (usual, *MODELS) if chosen <= set(names[kind])), usual)

    def _refuse_keys_of_other_data(self, tree: Tree) -> None:
        if (kind := tree["transform"]["kind"]) not in self.keys.sections["transform"]:
            raise InputError(f"transform.kind: {kind} does not apply to {self.data_kind}: remove it")
        chosen = flattened({name: tree[name] for name in self.every_key.of_recipe if name in tree})
        for dotted, value in chosen.items():
            # A whole section at its defaults asks for nothing.
            is_idle = dotted.partition(".")[0] not in self.keys.of_recipe and self._is_default(dotted, value)
            if dotted not in self.keys.all and not is_idle:
                raise InputError(f"{dotted} does not apply to {self.data_kind}: remove it")

    def _is_default(self, dotted: str, value: Any) -> bool:
        section, _, name = dotted.partition(".")
        schemas = (sections_of(recipe).get(section, {}).get(None) for recipe in self.every_key.recipes)
        return any((name, value) in schema().model_dump(mode="json").items() for schema in schemas if schema)

    def _refuse_keys_of_other_kinds(self, tree: Tree) -> None:
        for section in ("transform", "model"):
            for name in tree[section]:
                if not self.keys.applies(f"{section}.{name}", tree):
                    kinds = [
                        str(kind) for kind, names in self.keys.sections[section].items() if name in names
                    ]
                    raise InputError(
                        f"{section}.{name} belongs to {section}.kind: {' or '.join(kinds)}, and this one is "
                        f"{tree[section]['kind']}: remove the key, or set the kind"
                    )


def _validated(schema: type[Schema], values: Any, *outer: str) -> Schema:
    try:
        return schema.model_validate(values)
    except ValidationError as failure:
        place = [str(part) for part in (*outer, *failure.errors()[0]["loc"])]
        kinds = sections_of(schema).get(place[0], {}) if place else {}
        # Pydantic's places also name the kind, and the members of a union.
        if len(place) > 1 and place[1] in kinds:
            del place[1]
        raise refusal(failure, ".".join(place[: 2 if kinds or outer else 1])) from failure
