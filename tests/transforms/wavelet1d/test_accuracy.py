import numpy as np
import pytest

from scatcli import WaveletScattering1D
from scatcli.transforms.wavelet1d import pieces
from tests.transforms.wavelet1d import reference
from tests.transforms.wavelet1d.reference import assert_close, sounds


def kymatio(*arguments, **parameters):
    return pytest.importorskip("kymatio.scattering1d.frontend.numpy_frontend").ScatteringNumPy1D(
        *arguments, **parameters
    )


@pytest.mark.parametrize(
    ("J", "Q", "T", "length"),
    [(6, 1, None, 768), (8, 12, None, 4096), (5, (4, 2), None, 777), (5, 8, 4, 1000), (4, 2, 50, 1500)],
)
def test_matches_kymatio_fully_oversampled(J, Q, T, length):
    # Unless it is fully oversampled, Kymatio 0.3 scales each path by a power of two.
    # At these lengths, its padding is wide enough that the ends do not wrap around.
    signals, peer = sounds(length), kymatio(J, length, Q, T=T, oversampling=16)
    actual = WaveletScattering1D(J, Q, T).coefficients(signals)
    for signal, coefficients in zip(signals, actual, strict=True):
        assert_close(coefficients, peer(signal)[:, :: T or 2**J])


@pytest.mark.filterwarnings("ignore:Signal support")
@pytest.mark.parametrize("J", [1, 2, 5, 9])
@pytest.mark.parametrize("Q", [1, 3, 8, 24, (8, 2)])
def test_has_kymatios_paths_and_frequencies(J, Q):
    meta, scattering = kymatio(J, 512, Q).meta(), WaveletScattering1D(J, Q, sample_rate=8000)
    np.testing.assert_array_equal(scattering.paths, np.nan_to_num(meta["n"], nan=-1))
    np.testing.assert_allclose(scattering.frequencies, meta["xi"] * 8000)
    assert scattering.settings.path_count == len(meta["n"])


@pytest.mark.parametrize("boundary", ["reflect", "zero", "periodic"])
@pytest.mark.parametrize(
    ("parameters", "length"),
    [
        ({"J": 5, "Q": 2}, 301),
        ({"J": 5, "order": 3}, 130),
        ({"J": 4, "order": 0}, 99),
        ({"J": 6, "T": 1}, 200),
        ({"J": 7, "T": 3, "Q": 2, "order": 1}, 700),
        ({"J": 3, "T": 200}, 150),
        ({"J": 5, "oversampling": 2}, 257),
        ({"J": 4, "Q": 3, "pooling": "global"}, 333),
        ({"J": 1, "Q": 8}, 100),
        ({"J": 4, "T": 2, "phases": 8}, 96),
        ({"J": 7, "T": 8, "phases": 3, "order": 0}, 500),
    ],
    ids=str,
)
def test_matches_the_definition(parameters, length, boundary):
    scattering = WaveletScattering1D(**parameters, boundary=boundary)
    signal = sounds(length)[0] + 1
    expected = reference.scatter(signal, scattering.settings)
    assert_close(scattering.coefficients(signal[None])[0], expected)


@pytest.mark.parametrize("length", range(249, 257))
def test_a_click_at_the_end_is_mirrored_wherever_that_falls_between_coarse_samples(length):
    scattering, click = WaveletScattering1D(J=5, Q=2), np.eye(length)[-2]
    assert_close(scattering.coefficients(click[None])[0], reference.scatter(click, scattering.settings))


@pytest.mark.parametrize("length", [1, 2, 3, 7, 24, 63, 64, 65])
@pytest.mark.parametrize("pooling", ["grid", "global"])
def test_signals_may_be_shorter_than_the_filters(length, pooling):
    scattering, signal = WaveletScattering1D(J=6, Q=2, pooling=pooling), sounds(length)[0]
    expected = reference.scatter(signal, scattering.settings)
    # Reflected, so short a signal has no low frequencies, and many paths are zero.
    np.testing.assert_allclose(scattering.coefficients(signal[None])[0], expected, rtol=0.01, atol=1e-3)


@pytest.mark.parametrize("boundary", ["reflect", "zero", "periodic"])
@pytest.mark.parametrize("parameters", [{}, {"T": 11, "phases": 2}, {"pooling": "global"}], ids=str)
def test_pieces_leave_no_seams(parameters, boundary, monkeypatch):
    scattering, signals = WaveletScattering1D(J=4, Q=2, boundary=boundary, **parameters), sounds(9001) + 1
    whole = scattering.coefficients(signals)
    monkeypatch.setattr(pieces, "_LEAST_PIECE", 1000)
    pieces.cut.cache_clear()
    try:
        assert len(pieces.cut(scattering.settings, 9001)) > 2
        np.testing.assert_allclose(scattering.coefficients(signals), whole, rtol=1e-4, atol=1e-5)
    finally:
        pieces.cut.cache_clear()
