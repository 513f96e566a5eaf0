"""The claims made for wavelet scattering, each as a measurement."""

from dataclasses import replace

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.results.charts import Chart, Record, Series
from scatcli.modalities.images.warps import warp
from scatcli.studies.findings import Findings, ratio
from scatcli.studies.littlewood_paley import littlewood_paley
from scatcli.studies.samples import grey_images, scattering, shuffled_rows
from scatcli.transforms.engine.filters import centred
from scatcli.transforms.wavelet2d import WaveletScattering
from scatcli.transforms.wavelet2d.settings import largest_scale

_IMAGES = 16
_CANVAS = 4  # image sides; the zeros around an image catch what the filters spread
_SHIFTS = (1, 2, 4)  # pixels
_NOISE = 0.1  # of the images' standard deviation
_DILATIONS = np.array([0, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2])
_TABULATED_DILATION = 4
_GRATING_FREQUENCY = 2.0  # radians a pixel


def measure(experiment: Experiment) -> Findings:
    images = grey_images(experiment, shuffled_rows(experiment)[:_IMAGES])
    if len(images) < 2:
        raise InputError("the properties study compares images, so it needs two or more")
    margin = max(max(images.shape[1:]) * (_CANVAS - 1) // 2, *_SHIFTS)
    images = np.pad(images, ((0, 0), (margin, margin), (margin, margin)))
    transform = scattering(experiment)
    by_scale = [scattering(experiment, J=J) for J in range(1, largest_scale(images.shape[1:]))]
    parts = [
        _frame(transform),
        _energy(by_scale, images, transform.J),
        _contraction(by_scale, images),
        _translation(by_scale, images),
        _deformation(transform, images),
    ]
    return Findings([record for records, _ in parts for record in records], [chart for _, chart in parts])


def weighted(transform: WaveletScattering, images: Array) -> Array:
    """Coefficients whose norm compares with the image's: a sample at step 2^r stands for 4^r pixels."""
    return transform.coefficients(images).astype(np.float64) * 2 ** transform.settings.resolution(transform.J)


def _norms(signals: Array) -> Array:
    return np.linalg.norm(signals.reshape(len(signals), -1), axis=1)


def _change(before: Array, after: Array) -> float:
    return float(ratio(_norms(after - before), _norms(before)).mean())


def _record(claim: str, measured: str, value: float) -> Record:
    return {"property": claim, "measured": measured, "value": float(value)}


def _frame(transform: WaveletScattering) -> tuple[list[Record], Chart]:
    radii, angles = np.linspace(0, np.pi, 129), np.linspace(0, np.pi, 96, endpoint=False)
    frequencies = np.array([np.sin(angles), np.cos(angles)])[:, :, None] * radii
    records, series = [], []
    for wavelet in ("morlet", "gabor"):
        sums = littlewood_paley(replace(transform.settings, wavelet=wavelet), frequencies)
        records += [
            _record("Littlewood-Paley", f"{wavelet}, largest sum", sums.max()),
            _record("Littlewood-Paley", f"{wavelet}, smallest sum up to frequency pi", sums.min()),
        ]
        top = Series.of(f"{wavelet}, largest", radii, sums.max(axis=0))
        series += [
            top,
            Series.of(f"{wavelet}, smallest", radii, sums.min(axis=0), dashed=True, colour_of=top.label),
        ]
    return records, Chart(
        name="littlewood-paley",
        title="Littlewood-Paley sum",
        caption=f"Over all directions, at J {transform.J}. A bank whose sum stays within 1 is contractive.",
        x_label="frequency (radians a pixel)",
        y_label="sum of squared responses",
        series=series,
    )


def _energy(transforms: list[WaveletScattering], images: Array, J: int) -> tuple[list[Record], Chart]:
    shares: dict[int, dict[int, float]] = {}
    for transform in transforms:
        by_path = np.square(weighted(transform, images)).sum(axis=(2, 3))
        orders = [len(path) for path in transform.settings.paths]
        by_order = np.bincount(orders, ratio(by_path, _norms(images)[:, None] ** 2).mean(axis=0))
        for order, share in enumerate(by_order):
            shares.setdefault(order, {})[transform.J] = 100 * share
    at_J = {f"order {order}": by_J[J] for order, by_J in shares.items() if J in by_J}
    at_J["all orders"] = sum(at_J.values())
    records = [_record("energy", f"% in {orders}, J {J}", share) for orders, share in at_J.items()]
    return records, Chart(
        name="energy",
        title="Energy by order",
        caption=(
            "A wider average sends more energy to higher orders. The total falls short of 100% as the "
            "Littlewood-Paley sum is mostly below 1, and only short paths of rising scale are kept."
        ),
        x_label="J",
        y_label="% of the image's energy",
        log_y=True,
        series=[
            Series.of(f"order {order}", list(by_J), list(by_J.values())) for order, by_J in shares.items()
        ],
    )


def _contraction(transforms: list[WaveletScattering], images: Array) -> tuple[list[Record], Chart]:
    noise = np.random.default_rng(0).normal(0, _NOISE * images.std(), images.shape)
    pairs = {
        "another image": np.roll(images, 1, axis=0),
        "added noise": images + noise,
        "a blank image": np.zeros_like(images),
    }
    largest: dict[str, list[float]] = {name: [] for name in pairs}
    for transform in transforms:
        before = weighted(transform, images)
        for name, others in pairs.items():
            distances = _norms(weighted(transform, others) - before)
            largest[name].append(ratio(distances, _norms(others - images)).max())
    records = [_record("contraction", f"largest ratio, to {name}", max(largest[name])) for name in pairs]
    return records, Chart(
        name="contraction",
        title="Contraction",
        caption=f"The largest ratio over {len(images)} pairs of each kind. A contraction stays within 1.",
        x_label="J",
        y_label="|Sf - Sg| / |f - g|",
        series=[Series.of(name, [t.J for t in transforms], values) for name, values in largest.items()],
    )


def _translation(transforms: list[WaveletScattering], images: Array) -> tuple[list[Record], Chart]:
    changes: dict[int, list[float]] = {shift: [] for shift in _SHIFTS}
    for transform in transforms:
        before = weighted(transform, images)
        for shift, values in changes.items():
            values.append(_change(before, weighted(transform, np.roll(images, shift, axis=2))))
    scales, shift = [transform.J for transform in transforms], _SHIFTS[1]
    records = [
        _record("translation", f"change under a shift of {shift} px, J {J}", change)
        for J, change in zip(scales, changes[shift], strict=True)
    ]
    return records, Chart(
        name="translation",
        title="Translation invariance",
        caption="The change in the coefficients when an image moves sideways, relative to their norm.",
        x_label="J",
        y_label="relative change",
        log_y=True,
        series=[Series.of(f"shift of {shift} px", scales, values) for shift, values in changes.items()],
    )


def _deformation(transform: WaveletScattering, images: Array) -> tuple[list[Record], Chart]:
    def dilated(scale: float) -> Array:
        return warp(images[:, None], np.tile(np.diag([scale, scale, 1]), (len(images), 1, 1)))[:, 0]

    def grating(scale: float) -> Array:
        # Drawn afresh at each scale: interpolation would blur so fine a pattern.
        rows, columns = np.meshgrid(*(scale * centred(side) for side in images.shape[1:]), indexing="ij")
        window = np.exp(-0.5 * (rows**2 + columns**2) / (min(images.shape[1:]) / 10) ** 2)
        return (window * np.cos(_GRATING_FREQUENCY * columns))[None]

    records, series = [], []
    for subject, draw in (("images", dilated), ("fine grating", grating)):
        signals = [draw(1 - dilation) for dilation in _DILATIONS]
        representations = {
            "scattering": [weighted(transform, signal) for signal in signals],
            "Fourier modulus": [np.abs(np.fft.fft2(signal)) for signal in signals],
        }
        for name, values in representations.items():
            changes = [_change(values[0], value) for value in values]
            style = {"dashed": name != "scattering", "colour_of": f"scattering, {subject}"}
            series.append(Series.of(f"{name}, {subject}", _DILATIONS, changes, **style))
            measured = f"change under a dilation of {_DILATIONS[_TABULATED_DILATION]:.0%}: {name}, {subject}"
            records.append(_record("deformation", measured, changes[_TABULATED_DILATION]))
    return records, Chart(
        name="deformation",
        title="Stability to deformation",
        caption=(
            f"Images are dilated about their centre, at J {transform.J}. A dilation moves each frequency in "
            "proportion to its size, so the Fourier modulus fails first on fine detail."
        ),
        x_label="dilation, the deformation's gradient",
        y_label="relative change",
        series=series,
    )
