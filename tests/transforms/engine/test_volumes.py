"""The single-axis operations, in a small cascade of volumes that takes the length of the gradient."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pytest

from scatcli.transforms.engine.cascade import Cascade
from scatcli.transforms.engine.cpu import CpuTransform
from scatcli.transforms.engine.recorder import Recorder
from scatcli.transforms.engine.settings import CascadeSettings
from scatcli.transforms.engine.stacks import Stack
from tests.transforms.engine.test_kernel import assert_kernel_matches_the_interpreter
from tests.transforms.wavelet2d.reference import positions


@dataclass(frozen=True)
class GradientSettings(CascadeSettings):
    boundary: str
    pooling: str
    J: int = 3

    SAMPLE_NAME = "volume"
    order, min_order, oversampling, equal_scales, sigma_phi, ignores_offsets = 2, 0, 0, False, 0.7, False

    @cached_property
    def paths(self):
        first = [((scale, 0),) for scale in range(self.J)]
        return [(), *first, *((*path, (scale, 0)) for path in first for scale in self.next_scales(path))]


class SlopeFilters(NamedTuple):
    """A Gaussian and its slope, several times over, so that the kernel needs more than one block."""

    width: float

    @property
    def highest_frequency(self):
        return 5 / self.width

    def sample(self, offsets):
        gaussian = np.exp(-0.5 * (offsets / self.width) ** 2)
        gaussian /= gaussian.sum()
        return np.stack([gaussian, gaussian * offsets / self.width] * 3, axis=1)


def bank_filters(settings, dilation):
    return (SlopeFilters(1.2 * dilation),) * 3


def unit_weights(filterings):
    return np.array([[0.25, 0.75]] * 3)


class GradientCascade(Cascade):
    def follow_wavelets(self, maps, paths, bank, scale):
        backend = self.backend

        def filtered(maps, filters):
            return backend.filter_axis(maps, bank, backend.line_axis(maps), filters)

        *_, smooth, slope = backend.filter_axis(maps, bank, 0, range(6))
        first_axis = backend.line_axis(maps)
        (slope,), (smooth, first_slope) = filtered(slope, range(1)), filtered(smooth, range(2, 4))
        second_axis = 3 - first_axis
        slopes = [
            backend.filter_axis(source, bank, second_axis, range(number, number + 1))[0]
            for source, number in ((slope, 0), (first_slope, 0), (smooth, 1))
        ]
        length = backend.norm_of_sums([[slope, slope] for slope in slopes], unit_weights)
        self.follow(length, [(*path, (scale, 0)) for path in paths])


def record(settings, outline, lines_in_lanes, part, parts):
    recorder = Recorder(settings.paths, 3, lines_in_lanes, part, parts)
    GradientCascade(settings, outline, recorder).scatter(recorder.sample)
    return recorder.finish()


TRANSFORM = CpuTransform(bank_filters, record)


def direct_filter(volume, stride, width, slope_axis, boundary):
    for axis, length in enumerate(volume.shape):
        reach = int(8 * width) + 2
        offsets = positions(length, stride)[:, None] - np.arange(-reach, length + reach)
        taps = np.exp(-0.5 * (offsets / width) ** 2)
        taps *= (offsets / width if axis == slope_axis else 1) / taps.sum(axis=1, keepdims=True)
        mode = "symmetric" if boundary == "reflect" else "constant"
        matrix = taps @ np.pad(np.eye(length), ((reach, reach), (0, 0)), mode)
        volume = np.moveaxis(np.tensordot(matrix, volume, (1, axis)), 0, axis)
    return volume


def direct_path(volume, path, settings):
    resolution = 0
    for scale, _ in path:
        stride = 2 ** (scale - resolution)
        slopes = [direct_filter(volume, stride, 1.2 * stride, axis, settings.boundary) for axis in range(3)]
        volume, resolution = np.linalg.norm(slopes, axis=0), scale
    if settings.pooling == "global":
        return volume.mean(keepdims=True)
    stride = 2 ** (settings.J - resolution)
    return direct_filter(volume, stride, settings.sigma_phi * stride, None, settings.boundary)


def volumes(count, shape):
    return np.random.default_rng(0).standard_normal((count, *shape), np.float32)


def assert_matches_direct_sums(coefficients, volume, settings):
    for actual, path in zip(coefficients, settings.paths, strict=True):
        expected = direct_path(volume.astype(float), path, settings)
        assert actual.shape == expected.shape
        assert np.linalg.norm(actual - expected) < 1e-3 * np.linalg.norm(expected), path


@pytest.mark.parametrize("pooling", ["grid", "global"])
@pytest.mark.parametrize("boundary", ["reflect", "zero"])
@pytest.mark.parametrize(("count", "shape"), [(1, (45, 38, 51)), (19, (11, 18, 13))])
def test_the_kernel_matches_direct_sums(count, shape, boundary, pooling):
    settings, samples = GradientSettings(boundary, pooling), volumes(count, shape) + 1
    (coefficients,) = TRANSFORM.scatter(settings, [Stack(samples, np.arange(count))])
    assert_matches_direct_sums(coefficients[-1], samples[-1], settings)


@pytest.mark.parametrize("boundary", ["reflect", "zero"])
@pytest.mark.parametrize("lines_in_lanes", [False, True])
def test_the_kernel_matches_the_interpreter(lines_in_lanes, boundary):
    program = TRANSFORM.program(GradientSettings(boundary, "grid", J=2), (6, 19, 9), lines_in_lanes)
    assert_kernel_matches_the_interpreter(program, volumes(2, (6, 19, 9)))


def test_torch_matches_direct_sums():
    pytest.importorskip("torch")
    from scatcli.transforms.engine.torch_backend import TorchBackend, TorchTransform

    def run(settings, plan, maps):
        backend = TorchBackend(plan.filterings)
        GradientCascade(settings, plan.outline, backend).scatter(maps)
        return backend

    settings, samples = GradientSettings("zero", "grid"), volumes(2, (70, 12, 17)) + 1
    coefficients = TorchTransform(bank_filters, run).scatter(settings, Stack(samples, np.arange(2)), "cpu:0")
    assert_matches_direct_sums(coefficients[1], samples[1], settings)
