"""Saves and opens a trained model, and brings an older file up to the present format."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from scatcli import __version__
from scatcli.errors import InputError
from scatcli.modalities.registry import MODALITIES
from scatcli.models.parameters import MODELS
from scatcli.pipeline.calibration import Calibration
from scatcli.pipeline.predictor import Member, Predictor
from scatcli.pipeline.seen import Seen
from scatcli.pipeline.stack import Rescaling
from scatcli.store.documents import load_versioned_document, save_document

FORMAT, FORMAT_VERSION = "scat model", 2

_MEMBER_KEYS = ("settings", "weight", "copies")

Saved = dict[str, Any]


def save_model(predictor: Predictor, path: Path) -> None:
    members = [
        {"recipe": member.pipeline.recipe.as_tree(), "state": member.pipeline.state()}
        | {name: getattr(member, name) for name in _MEMBER_KEYS}
        | {"rescaling": member.rescaling and vars(member.rescaling)}
        for member in predictor.members
    ]
    saved = {
        "kind": predictor.kind,
        "task": predictor.task,
        "chosen": predictor.chosen,
        "input_spec": predictor.input_spec,
        "members": members,
        "seen": vars(predictor.seen),
        "gap_bias": predictor.gap_bias,
        "margins": predictor.margins,
        "calibration": predictor.calibration and vars(predictor.calibration),
    }
    save_document(path, FORMAT, FORMAT_VERSION, {"scatcli": __version__, "predictor": saved})


def open_model(path: Path, device: str = "cpu") -> Predictor:
    version, document = load_versioned_document(path, FORMAT, FORMAT_VERSION)
    saved = document["predictor"]
    for older in range(version, FORMAT_VERSION):
        saved = _MIGRATIONS[older](saved)
    if (modality := MODALITIES.get(saved["kind"])) is None:
        raise InputError(f"{path} is a model of {saved['kind']}: register that kind of data first")
    members = []
    for member in saved["members"]:
        pipeline = modality.pipeline(
            modality.recipe_type.model_validate(member["recipe"]), saved["task"], device
        )
        pipeline.restore(member["state"])
        rescaling = member["rescaling"] and Rescaling(**member["rescaling"])
        members.append(Member(pipeline, rescaling=rescaling, **{name: member[name] for name in _MEMBER_KEYS}))
    calibration = saved["calibration"] and Calibration(**saved["calibration"])
    return Predictor(
        saved["kind"],
        saved["task"],
        saved["input_spec"],
        members,
        Seen(**saved["seen"]),
        saved["gap_bias"],
        calibration,
        saved.get("margins"),
    )


def _from_format_1(old: Saved) -> Saved:
    """Format 1 knew images and tables, gave both the same recipe keys, and averaged with equal weights."""
    if old["columns"] is None:
        shape = next(filter(None, old["image_shapes"]), None)
        kind, dropped, input_spec = "images", set(), {"channels": 3, "axes": None, "shape": shape}
    else:
        kind, dropped = "tables", {"preprocess", "augment"}
        input_spec = {"columns": old["columns"], "keys": old["table_keys"]}
    members: list[Saved] = []
    for pipeline in old["pipelines"]:
        recipe = {name: value for name, value in pipeline["recipe"].items() if name not in dropped}
        # Keys that had no effect were saved too, and are now refused.
        model = recipe["model"] | {"task": old["task"]}
        recipe["model"] = {
            k: v for k, v in recipe["model"].items() if MODELS[model["kind"]].applies(k, model)
        }
        part = {"weight": 1 / len(old["pipelines"]), "copies": 0, "rescaling": None}
        settings = {} if members else old["chosen"]
        members.append({"recipe": recipe, "state": pipeline["state"], "settings": settings} | part)
    return {
        "kind": kind,
        "task": old["task"],
        "input_spec": input_spec,
        "members": members,
        "seen": {"samples": old["sample_keys"], "subjects": old["subject_keys"]},
        "gap_bias": old["gap_bias"],
        "calibration": None,
    }


# Each takes a saved model in the format of its key to the next format.
_MIGRATIONS: dict[int, Callable[[Saved], Saved]] = {1: _from_format_1}
