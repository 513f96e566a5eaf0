"""A frozen pretrained network, as an encoder of images."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError, import_extra
from scatcli.modalities.encoder import Batch, Encoder, Encoding, SampleShape
from scatcli.modalities.images import network_files, preprocess
from scatcli.modalities.images.network_files import NetworkFiles
from scatcli.modalities.images.network_keys import USUAL_NETWORK, Network
from scatcli.modalities.images.recipe import ImageRecipe
from scatcli.sources.dataset import Samples

if TYPE_CHECKING:
    from scatcli.modalities.images.network_torch import FrozenNetwork

_COLOURS = 3
_USUAL_SIDE, _SMALLEST_SIDE, _LARGEST_SIDE = 224, 32, 1024
_STANDARD_LEVELS = (-2.0, 2.0)  # gives a standardised image the contrast of an ordinary photo
_IMAGES_LOOKED_AT = 32


@dataclass(frozen=True)
class NetworkEncoder(Encoder):
    pixels: Encoder  # gives (n, channels, H, W) at one size
    network: Network
    device: str

    @property
    def settings(self) -> dict[str, Any]:
        transform = self.network.model_dump(mode="json", exclude={"name", "revision"})
        return self.pixels.settings | {"transform": transform}

    def output_shape(self, shape: SampleShape) -> tuple[int, ...]:
        channels = self.pixels.output_shape(shape)[0]
        return self._files.width * (1 if channels == _COLOURS else channels), 1, 1

    def held_values(self, shapes: Array) -> Array:
        return self.pixels.held_values(shapes)

    def __call__(self, batch: Batch) -> Array:
        black, white = self.network.levels or (0, 1)
        planes = self.pixels(batch)
        planes -= black
        planes /= white - black
        # Channels that are not colours are shown one at a time, as grey pictures.
        pictures = planes if planes.shape[1] == _COLOURS else planes.reshape(-1, 1, *planes.shape[2:])
        # A hot pixel would swamp the features of the whole image.
        features = _loaded(self.network, self.device).features(pictures.clip(-1, 2, out=pictures))
        return features.reshape(len(planes), -1, 1, 1)

    @cached_property
    def _files(self) -> NetworkFiles:
        return _pinned_files(self.network)


def through_network(encoding: Encoding, network: Network, device: str) -> Encoding:
    """An encoding that gives pixels, with the network after each of its encoders."""
    variants = tuple((NetworkEncoder(pixels, network, device),) for (pixels,) in encoding.variants)
    return replace(encoding, variants=variants)


def pin_network(recipe: ImageRecipe, images: Samples) -> dict[str, Any]:
    """The dotted keys that fix which network runs and what it sees. Only this may download one."""
    network: Any = recipe.transform
    for module in ("torch", "transformers"):
        if not find_spec(module):  # importing takes seconds, which cached features make needless
            import_extra(module, "networks", network_files.PURPOSE)
    name = network.name or USUAL_NETWORK
    if folder := network_files.as_folder(name):
        place = {"transform.name": str(folder), "transform.revision": None}
    else:
        folder = network_files.downloaded(name, network.revision)
        if not folder and not network.name:
            raise InputError(f"no network is named: to download {name}, add --set transform.name={name}")
        folder = folder or network_files.download(name, network.revision)
        place = {"transform.name": name, "transform.revision": folder.name}
    files = NetworkFiles.read(folder, name)
    if network.checksum not in (None, files.checksum):
        raise InputError(f"{name} does not match transform.checksum: restore its files, or remove the key")
    size = recipe.preprocess.resized((1, 1)) if recipe.preprocess.size else (_USUAL_SIDE, _USUAL_SIDE)
    if min(size) < _SMALLEST_SIDE or max(size) > _LARGEST_SIDE:
        raise InputError(
            f"a network takes {_SMALLEST_SIDE} to {_LARGEST_SIDE} pixels a side: "
            f"change preprocess.size, or remove it to get {_USUAL_SIDE}"
        )
    levels = network.levels or (_STANDARD_LEVELS if recipe.preprocess.standardize else _levels(images))
    return place | {
        "transform.checksum": files.checksum,
        "transform.levels": list(levels),
        "preprocess.size": list(size),
    }


@lru_cache(maxsize=1)
def _levels(images: Samples) -> tuple[float, float]:
    """Black and white for images that, unlike photos, may use any part of their type's range."""
    lows, highs, types = [], [], set()
    for row in np.unique(np.linspace(0, len(images) - 1, _IMAGES_LOOKED_AT).astype(int)):
        image = images.read(np.array([row]))[0]
        step = math.ceil(max(image.shape[:2]) / 512)
        plane = preprocess.to_planes(image[None, ::step, ::step], image.shape[2] if image.ndim == 3 else 1)
        low, high = np.quantile(plane, (0.001, 0.999))
        lows.append(float(low))
        highs.append(float(high))
        types.add(image.dtype.name)
    low, high = min(lows), max(highs)
    if types == {"uint8"} or low == high or (low >= 0 and high <= 1 and high - low > 0.5):
        return 0.0, 1.0
    # Rounded, so that a few more images seldom change them, and the cache stays valid.
    unit = 2.0 ** math.floor(math.log2(high - low)) / 4
    return unit * math.floor(low / unit), unit * math.ceil(high / unit)


def _pinned_files(network: Network) -> NetworkFiles:
    """The files that a recipe was made with, or an InputError."""
    name = network.name or USUAL_NETWORK
    folder = network_files.as_folder(name) or network_files.downloaded(name, network.revision)
    if not folder:
        raise InputError(
            f"the model needs the network {name}, which is not on this machine: "
            f"run `hf download {name} --revision {network.revision} "
            "--include '*.json' --include '*.safetensors'`"
        )
    files = NetworkFiles.read(folder, name)
    if files.checksum != network.checksum:
        raise InputError(
            f"the network {name} has changed since the model was fitted: restore its files, or fit again"
        )
    return files


@lru_cache(maxsize=2)
def _loaded(network: Network, device: str) -> "FrozenNetwork":
    from scatcli.modalities.images.network_torch import FrozenNetwork

    return FrozenNetwork(_pinned_files(network), device)
