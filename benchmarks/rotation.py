"""Trains on upright KTH-TIPS crops, and tests on upright crops and on crops at random angles."""

from functools import partial

import numpy as np
from scipy.ndimage import rotate
from timing import heading, median_seconds, row

from scatcli import AffineClassifier, WaveletScattering
from scatcli.modalities.images import reader
from scatcli.modalities.images.preprocess import to_planes
from scatcli.models.folds import draw
from scatcli.pipeline.normalize import Normalizer
from scatcli.pipeline.step import Context
from scatcli.sources.dataset import DatasetSpec
from scatcli.store.folders import data_dir

SIDE, PER_CLASS, SPLITS = 128, 40, 10


def crop(image: np.ndarray, degrees: float) -> np.ndarray:
    turned = rotate(image, degrees, reshape=False, order=5, mode="reflect")
    top, left = ((length - SIDE) // 2 for length in image.shape)
    return turned[top : top + SIDE, left : left + SIDE]


def main() -> None:
    dataset = reader.read(DatasetSpec(name="kth-tips"), data_dir())
    images = [to_planes(image[None], 1)[0, 0] for image in dataset.samples.read(np.arange(len(dataset)))]
    # Only images that hold the crop at every angle.
    kept = [number for number, image in enumerate(images) if min(image.shape) >= SIDE * 2**0.5]
    labels, angles = dataset.targets[kept], np.random.default_rng(0).uniform(0, 360, len(kept))
    upright = np.array([crop(images[number], 0) for number in kept])
    turned = np.array([crop(images[number], angle) for number, angle in zip(kept, angles, strict=True)])

    transforms = {
        name: WaveletScattering(
            J=5, pooling="global", equal_scales=True, oversampling=1, rotation_invariant=invariant
        )
        for name, invariant in (("plain", False), ("rotation invariant", True))
    }
    times = median_seconds(
        {name: partial(scattering.coefficients, upright) for name, scattering in transforms.items()}
    )
    heading(f"{len(kept)} crops of {SIDE}x{SIDE}", "Upright, % right", "At random angles", "Relative time")
    for name, scattering in transforms.items():
        X, X_turned = (
            Normalizer("sqrt").transform(scattering.coefficients(x)[..., 0], Context())[..., 0]
            for x in (upright, turned)
        )
        accuracies = []
        for seed in range(SPLITS):
            train = draw(labels, np.arange(len(labels)), PER_CLASS * len(set(labels)), seed)
            model = AffineClassifier(beta=0).fit(X[train], labels[train])
            accuracies.append([100 * model.score(test[~train], labels[~train]) for test in (X, X_turned)])
        row(
            name,
            *(f"{accuracy:.1f}" for accuracy in np.mean(accuracies, axis=0)),
            f"{times[name] / times['plain']:.2f}",
        )


if __name__ == "__main__":
    main()
