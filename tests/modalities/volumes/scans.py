"""Small volumes, saved as scanners and microscopes save them."""

import nibabel
import numpy as np
from scipy.ndimage import gaussian_filter

from scatcli.modalities.registry import modality_of
from scatcli.sources.dataset import DatasetSpec


def texture(shape=(12, 14, 10), smoothing=1.0, seed=0):
    volume = gaussian_filter(np.random.default_rng(seed).normal(size=shape), smoothing)
    return (100 * volume / volume.std()).astype(np.float32)


def save_scan(path, voxels, spacing=(1, 1, 1), affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    kind = nibabel.MGHImage if path.suffix == ".mgz" else nibabel.Nifti1Image
    nibabel.save(kind(voxels, np.diag([*spacing, 1.0]) if affine is None else affine), path)
    return path


def kind_of(path, **keys):
    return modality_of(DatasetSpec(path=path, **keys)).name


def load(path, **keys):
    spec = DatasetSpec(path=path, **keys)
    return modality_of(spec).read(spec, path)


def volumes(path, **keys):
    dataset = load(path, **keys)
    return dataset.samples.read(np.arange(len(dataset)))
