"""Finds the files of a pretrained network, in a folder or from Hugging Face, and says which they are."""

import json
import logging
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from scatcli.errors import InputError, ScatError, import_extra
from scatcli.sources.failures import reading

log = logging.getLogger(__name__)

PURPOSE = "transform.kind: network"
CONVOLUTIONAL = ("resnet", "convnext", "regnet")
TRANSFORMERS = ("vit", "dinov2")

_CONFIG, _PREPROCESSOR = "config.json", "preprocessor_config.json"
_WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")  # other formats are pickles, which can run code
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


@dataclass(frozen=True)
class NetworkFiles:
    folder: Path
    config: dict[str, Any]
    pixel_statistics: dict[str, Any]  # the mean and deviation of each colour, as the network was trained
    weights: list[Path]

    @classmethod
    def read(cls, folder: Path, name: str) -> "NetworkFiles":
        config = _checked_config(folder, name)
        if not (weights := _weight_files(folder)):
            raise InputError(
                f"{name} has no model.safetensors, and other formats of weights can run code: "
                "save the network with transformers' save_pretrained, or choose another"
            )
        stated = _json(folder / _PREPROCESSOR) if (folder / _PREPROCESSOR).exists() else {}
        return cls(
            folder, config, {key: stated.get(key) or usual for key, usual in _IMAGENET.items()}, weights
        )

    @property
    def is_convolutional(self) -> bool:
        return self.config["model_type"] in CONVOLUTIONAL

    @property
    def width(self) -> int:
        """How many features one picture gets."""
        return self.config["hidden_sizes"][-1] if self.is_convolutional else 2 * self.config["hidden_size"]

    @property
    def checksum(self) -> str:
        """Of all that shapes the features, wherever the files lie."""
        hashes = [_file_hash(path, path.stat().st_size, path.stat().st_ctime_ns) for path in self.weights]
        return xxhash.xxh3_128_hexdigest(json.dumps([self.config, self.pixel_statistics, hashes]).encode())


def as_folder(name: str) -> Path | None:
    """None for a name on Hugging Face. A folder of the same name comes first."""
    path = Path(name).expanduser()
    if path.is_dir():
        return path.resolve()
    if path.exists() or path.is_absolute() or name.startswith("."):
        raise InputError(
            f"the network's folder {name} is missing: it must hold {_CONFIG} and model.safetensors"
        )
    return None


def downloaded(name: str, revision: str | None) -> Path | None:
    """The folder of a network in Hugging Face's cache, if it is there. This opens no connection."""
    hub = import_extra("huggingface_hub", "networks", PURPOSE)
    try:
        config = hub.try_to_load_from_cache(name, _CONFIG, revision=revision)
    except ValueError as error:
        raise _unknown(name) from error
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    _checked_config(folder, name)  # an unsuitable network is not asked for again
    return folder if _weight_files(folder) else None


def download(name: str, revision: str | None) -> Path:
    if os.environ.get("SCAT_OFFLINE"):
        raise InputError(
            f"the network {name} is not on this machine, and SCAT_OFFLINE forbids downloads: "
            "unset it for one run, or set transform.name to a folder that holds the network"
        )
    log.info("Downloading the network %s from Hugging Face.", name)
    # The small files come first, so that an unsuitable network's weights are never fetched.
    folder = _fetch(name, revision, [_CONFIG, _PREPROCESSOR])
    _checked_config(folder, name)
    return _fetch(name, revision, list(_WEIGHTS))


def _fetch(name: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        disable_progress_bars()
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=patterns))
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError) as error:
        raise _unknown(f"{name} at revision {revision}" if revision else name) from error
    except Exception as error:  # the hub's HTTP library has errors of its own
        reason = str(error).strip().partition("\n")[0]
        raise ScatError(
            f"cannot download the network {name} ({reason}): check the name and the connection, "
            "or set transform.name to a folder that holds it"
        ) from error


def _unknown(name: str) -> InputError:
    return InputError(f"{name} is neither a folder nor an open model on Hugging Face: check transform.name")


def _checked_config(folder: Path, name: str) -> dict[str, Any]:
    if not (folder / _CONFIG).is_file():
        raise InputError(f"{name} has no {_CONFIG}: save the network with transformers' save_pretrained")
    config, families = _json(folder / _CONFIG), (*CONVOLUTIONAL, *TRANSFORMERS)
    with suppress(KeyError):
        sizes = config["hidden_sizes" if config["model_type"] in CONVOLUTIONAL else "hidden_size"]
        if sizes and config["model_type"] in families and config.get("num_channels", 3) == 3:
            return config
    raise InputError(
        f"{name} is not a network of colour images in transformers' format, of type {', '.join(families)}: "
        "choose one such as microsoft/resnet-18 or facebook/dinov2-small"
    )


def _weight_files(folder: Path) -> list[Path]:
    whole, shards = (sorted(folder.glob(pattern)) for pattern in _WEIGHTS)
    return whole or shards


def _json(path: Path) -> dict[str, Any]:
    with reading(path):
        return dict(json.loads(path.read_bytes()))


@cache
def _file_hash(path: Path, size: int, changed: int) -> str:
    """The size and the time of the last change only tell when to read the file again."""
    hasher = xxhash.xxh3_128()
    with reading(path), path.open("rb") as file:
        while block := file.read(2**20):
            hasher.update(block)
    return hasher.hexdigest()
