"""Checks new volumes against what a saved model was trained on."""

import logging
from dataclasses import replace

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.base import Data, InputSpec
from scatcli.modalities.survey import Survey
from scatcli.modalities.volumes.resampling import resample_sample, resampled_size
from scatcli.modalities.volumes.voxels import in_words
from scatcli.sources.dataset import Samples
from scatcli.threads import parallel_map

log = logging.getLogger(__name__)

_SAME_VIEW = 1.5  # a volume within this factor of the training sizes is cropped or padded to the model's grid
_SAME_SCALE = 6  # 12 bits stretched over 16 are 16 times brighter
_VOLUMES_MEASURED = 64


class _Resized(Samples):
    def __init__(self, volumes: Samples, steps: Array) -> None:
        self._volumes, self._steps = volumes, steps

    def __len__(self) -> int:
        return len(self._volumes)

    def read(self, rows: Array) -> list[Array]:
        volumes = zip(self._volumes.read(rows), self._steps[rows].tolist(), strict=True)
        return [resample_sample(volume, [step] * 3) for volume, step in volumes]


def sides(shapes: Array) -> Array:
    """The side of a cube with as many voxels as each volume."""
    return np.cbrt(shapes[:, 1:].prod(axis=1))


def resized(data: Data, spec: InputSpec) -> Data:
    """The volumes with as many voxels as the training volumes usually had."""
    survey = data.survey
    steps = sides(survey.shapes) / np.cbrt(np.prod(spec["size"]))
    shapes = survey.shapes.copy()
    shapes[:, 1:] = [
        resampled_size(size, [step] * 3) for size, step in zip(shapes[:, 1:], steps, strict=True)
    ]
    log.info("%d volume(s) are resized to the training volumes' size.", (steps != 1).sum())
    dataset = replace(data.dataset, samples=_Resized(data.dataset.samples, steps))
    return Data(dataset, Survey(survey.keys, shapes, lambda: survey.sketches))


def check_channels(data: Data, channels: int) -> None:
    for (found, *_), first, _ in data.survey.distinct_shapes:
        if found != channels:
            raise InputError(
                f"{data.dataset.ids[first]} has {found} channel(s), where the training volumes have "
                f"{channels}: save them all with the same channels"
            )


def check_view(data: Data, spec: InputSpec) -> None:
    """A grid compares volumes place by place, so they must show the same region."""
    found, (least, most) = sides(data.survey.shapes), spec["sides"]
    if (odd := np.flatnonzero((found > _SAME_VIEW * most) | (found < least / _SAME_VIEW))).size:
        unit = f" of {spec['spacing']:g} mm" if spec["spacing"] else ""
        name, size = data.dataset.ids[odd[0]], data.survey.shapes[odd[0], 1:].tolist()
        raise InputError(
            f"{name} has {in_words(size)} voxels{unit}, and the model learned from "
            f"{in_words(spec['size'])}: crop it to the same region or, if it shows "
            "that region at another resolution, add --resize to scat predict"
        )


def contrast_range(samples: Samples, rows: Array) -> list[float]:
    """The least and the greatest standard deviation among a few volumes that are not flat."""
    found = _contrasts(samples, np.sort(np.random.default_rng(0).permutation(rows)[:_VOLUMES_MEASURED]))
    return [min(filter(None, found), default=0.0), max(found)]


def check_scale(data: Data, spec: InputSpec) -> None:
    """A mask of ones in place of 255s would give confident nonsense to a model that reads stored values."""
    least, most = spec.get("contrasts", (0, 0))
    if not most:
        return
    found = np.array(_contrasts(data.dataset.samples, np.arange(len(data.dataset))))
    # One faint volume among others may be nearly empty, so only the strongest of them is judged.
    if (strongest := found.max()) > _SAME_SCALE * most or 0 < strongest < least / _SAME_SCALE:
        raise InputError(
            f"the voxels of {data.dataset.ids[found.argmax()]} vary by {strongest:.3g}, and those of the "
            f"training volumes by {least:.3g} to {most:.3g}: save the new volumes on the same scale, "
            "or fit the model with preprocess.standardize=true"
        )


def _contrasts(samples: Samples, rows: Array) -> list[float]:
    return parallel_map(lambda row: float(samples.read(row)[0].std(dtype=np.float64)), list(rows[:, None]))
