import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import rankdata

from scatcli import CovarianceScattering, WaveletScattering1D
from scatcli.arrays import content_keys
from scatcli.experiment.plan.near_copies import near_copies
from scatcli.modalities.encoder import Batch
from scatcli.modalities.signals.modality import MODALITY
from scatcli.modalities.signals.recipe import SignalRecipe
from scatcli.modalities.signals.recordings import Form
from scatcli.modalities.signals.sound import read_sound
from scatcli.modalities.signals.steps import Ranks
from tests.modalities.signals.recordings import write_sound

SIGNALS = np.random.default_rng(0).normal(1, 2, size=(6, 2, 256)).astype(np.float32)
WAVELET = {"kind": "wavelet", "J": 4, "Q": 2}


def recipe(transform, **sections):
    return SignalRecipe(transform=transform, model={"kind": "ridge"}, **sections)


def encoded(signals, transform=WAVELET, **sections):
    samples = [signal.T for signal in signals]
    (encoder,) = MODALITY.encoding(recipe(transform, **sections), {}, "cpu").encoders()
    values = encoder(Batch(samples, content_keys(samples)))
    assert values.shape[1:] == encoder.output_shape(signals[0].shape)
    return values


def test_standardising_and_differences_act_as_on_the_signal_itself():
    centred = SIGNALS - SIGNALS.mean(axis=2, keepdims=True)
    standard = centred / centred.std(axis=(1, 2), keepdims=True)
    expected = WaveletScattering1D(J=4, Q=2).coefficients(standard)
    assert_allclose(encoded(SIGNALS, preprocess={"standardize": True}), expected, atol=1e-5)
    slopes = encoded(SIGNALS, {"kind": "none"}, preprocess={"differences": [1]})
    assert_allclose(slopes[:, :, 1:], np.diff(SIGNALS))


@pytest.mark.parametrize(
    ("statistic", "reference"),
    [
        ("mean", lambda cells: [cells.mean(axis=3)]),
        ("spread", lambda cells: [cells.mean(axis=3), cells.std(axis=3), cells.max(axis=3)]),
        ("quantiles", lambda cells: np.quantile(cells, [0, 0.25, 0.5, 0.75, 1], axis=3, method="nearest")),
    ],
)
def test_cells_hold_numpys_statistics(statistic, reference):
    cells = WaveletScattering1D(J=4, Q=2).coefficients(SIGNALS).reshape(6, -1, 2, 8)
    expected = np.stack(reference(cells), axis=3).reshape(*cells.shape[:2], -1)
    assert_allclose(encoded(SIGNALS, pool={"statistic": statistic, "cells": [2]}), expected, atol=1e-5)


def test_cells_by_loudness_pass_over_a_pause():
    sound = np.sin(np.arange(4096) ** 2 / 8000)[None].astype(np.float32)
    pool = {"statistic": "mean", "cells": [4], "spacing": "loudness"}
    early, late = encoded([np.pad(sound, ((0, 0), pads)) for pads in ((256, 8192), (4096, 256))], pool=pool)
    assert_allclose(early, late, atol=2e-3)


def test_ratios_compare_each_path_with_its_parent_whatever_the_gain():
    pool = {"statistic": "mean", "scale": "ratio"}
    ratios = encoded(SIGNALS[:, :1], pool=pool)
    assert_allclose(encoded(1000 * SIGNALS[:, :1], pool=pool), ratios, atol=1e-4)
    scattering = WaveletScattering1D(J=4, Q=2)
    means, paths = scattering.coefficients(SIGNALS[:, 0]).mean(axis=2), scattering.paths
    second = paths[:, 1] >= 0
    assert_allclose(
        ratios[:, second, 0], np.log(means[:, second] / means[:, 1 + paths[second, 0]]), atol=0.02
    )


def test_haar_paths_are_convolutions_with_differences_of_a_box():
    maps = encoded(SIGNALS[:, :1], {"kind": "haar", "J": 2, "Q": 1, "moments": 2})[0]
    assert_allclose(maps[0], SIGNALS[0, 0])
    for path, steps in ((5, [1, -1]), (6, [1, -2, 1])):
        expected = np.convolve(SIGNALS[0, 0], np.repeat(steps, 4) / 4, "same")
        assert_allclose(maps[path, 12:-12], expected[12:-12], atol=1e-5)


@pytest.mark.parametrize("scale", ["none", "root", "log", "ratio"])
@pytest.mark.parametrize("length", [1, 300])
def test_silence_gives_finite_features(scale, length):
    pool = {"statistic": "mean", "cells": [4], "spacing": "loudness", "scale": scale}
    silence = np.zeros((1, 1, length), np.float32)
    assert np.isfinite(
        encoded(silence, pool=pool, preprocess={"standardize": True, "differences": [2]})
    ).all()


def test_ranks_are_those_among_the_training_signals():
    X = np.random.default_rng(0).exponential(size=(400, 3, 2)).astype(np.float32)
    assert_allclose(Ranks().fit(X, None).transform(X.copy(), None), rankdata(X, axis=0) / 400, atol=0.05)


def test_covariance_scattering_takes_each_instant_as_a_row():
    signals = np.random.default_rng(0).normal(size=(5, 4, 32)).astype(np.float32)
    step = MODALITY.steps(recipe({"kind": "covariance"}))["transform"].fit(signals, None)
    instants = signals.transpose(0, 2, 1).reshape(-1, 4)
    expected = CovarianceScattering().fit(instants).coefficients(instants[:32])
    assert_allclose(
        step.transform(signals, None)[0], np.hstack([expected.mean(0), expected.std(0)]), atol=1e-5
    )


def test_a_quieter_recompressed_clip_is_linked_and_strangers_are_not(tmp_path):
    random = np.random.default_rng(0)
    clips = [0.1 * random.normal(size=16000) * np.repeat(random.uniform(size=20), 800) for _ in range(60)]
    copy = read_sound(write_sound(tmp_path / "copy.ogg", 0.5 * clips[7], 16000), Form()).values[:, 0]
    sketches = MODALITY.sketch(np.array([*clips, copy], np.float32)[:, :, None])
    assert near_copies(sketches, np.ones(61, bool)).tolist() == [[7, 60]]
