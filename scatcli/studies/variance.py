"""How much a texture's coefficients fluctuate, as the average widens."""

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.results.charts import Chart, Series
from scatcli.studies.findings import Findings
from scatcli.studies.samples import grey_images, scattering, shuffled_rows
from scatcli.transforms.wavelet2d import WaveletScattering

_IMAGES_PER_CLASS = 10


def measure(experiment: Experiment) -> Findings:
    rows, targets = shuffled_rows(experiment), experiment.dataset.targets
    classes = targets[rows] if experiment.task == "classification" else np.zeros(len(rows))
    scales = range(min(1, scattering(experiment).J), scattering(experiment).J + 1)
    by_class = []
    for name in np.unique(classes):
        images = grey_images(experiment, rows[classes == name][:_IMAGES_PER_CLASS])
        by_class.append([_variances(scattering(experiment, J=J), images) for J in scales])
    within_image, moduli_only, within_class = np.mean(by_class, axis=0).T
    measurements = [
        {"J": J, "variance in an image": image, "without order 0": moduli, "variance in a class": whole}
        for J, image, moduli, whole in zip(scales, within_image, moduli_only, within_class, strict=True)
    ]
    chart = Chart(
        name="decay",
        title="Variance of the coefficients",
        caption=(
            "Summed over paths, and averaged over positions and over up to "
            f"{_IMAGES_PER_CLASS} images of each of {len(by_class)} classes. One image is close to a "
            "stationary texture. A class also varies in scale, pose and light, which no average over "
            "position removes."
        ),
        x_label="J",
        y_label="variance",
        log_y=True,
        series=[
            Series.of("about the image's mean", scales, within_image),
            Series.of("the same without order 0", scales, moduli_only),
            Series.of("about the class's mean", scales, within_class, dashed=True),
        ],
    )
    return Findings(measurements, [chart])


def _variances(transform: WaveletScattering, images: Array) -> tuple[float, float, float]:
    """About each image's own means, with and without order 0, and about the means of all the images."""
    maps = transform.coefficients(images)
    by_path = maps.var(axis=(2, 3), dtype=float).mean(axis=0)
    has_modulus = [bool(path) for path in transform.settings.paths]
    return by_path.sum(), by_path[has_modulus].sum(), maps.var(axis=(0, 2, 3), dtype=float).sum()
