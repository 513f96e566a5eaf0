"""The definition, with whole spectra at full resolution. Only the list of wavelets is borrowed."""

import numpy as np


def gaussian(size, xi, sigma):
    frequencies = np.fft.fftfreq(size) + np.arange(-3, 4)[:, None]
    return np.exp(-0.5 * ((frequencies - xi) / sigma) ** 2).sum(axis=0)


def morlet(size, wavelet):
    gabor, low = gaussian(size, wavelet.xi, wavelet.sigma), gaussian(size, 0, wavelet.sigma)
    spectrum = gabor - gabor[0] / low[0] * low
    return spectrum / np.abs(np.fft.ifft(spectrum)).sum()


def scatter(signal, settings):
    """(paths, frames) for one signal."""
    padding = 16 * max(settings.span, 2**settings.J)
    mode = {"reflect": "reflect", "zero": "constant", "periodic": "wrap"}[settings.boundary]
    padded, inside = np.pad(signal, padding, mode), slice(padding, -padding)
    size = len(padded)
    maps, rows = {(): padded}, []
    for filters, phase in settings.paths:
        values = padded
        if filters:
            wavelet = settings.bank(len(filters) - 1)[filters[-1]]
            filtered = np.fft.ifft(np.fft.fft(maps[filters[:-1]]) * morlet(size, wavelet))
            values = maps[filters] = np.abs(filtered)
        if phase is not None:
            values = np.maximum((filtered * np.exp(-2j * np.pi * phase / settings.phases)).real, 0)
            if mode == "reflect":
                values = np.pad(values[inside], padding, mode)
        rows.append(np.fft.ifft(np.fft.fft(values) * gaussian(size, 0, 0.1 / settings.span)).real[inside])
    averages = np.array(rows)
    if not settings.pools_globally:
        return averages[:, :: settings.hop]
    weights = np.ones(len(signal))
    if mode == "reflect":
        weights[[0, -1]] = 0.5
    return np.average(averages, axis=1, weights=weights)[:, None]


def assert_close(actual, expected, each=0.01, together=0.001):
    """Compare (paths, frames) coefficients. The mean is left out of the total, which it could swamp."""
    assert actual.shape == expected.shape
    errors = np.linalg.norm(actual - expected, axis=1)
    sizes = np.linalg.norm(expected, axis=1)
    assert (errors / sizes).max() < each
    assert np.linalg.norm(errors[1:]) <= together * np.linalg.norm(sizes[1:])


def sounds(length):
    """White noise, a random walk, a chirp, clicks, and a note with vibrato."""
    noise, times = np.random.default_rng(length).normal(size=(5, length)), np.arange(length)
    turns = 2 * np.pi * (0.011 * times + 0.3 * np.sin(times / 150))
    return np.array(
        [
            noise[0],
            np.cumsum(noise[1]),
            np.sin(0.4 * np.pi * times**2 / length) + 0.05 * noise[2],
            noise[3] * (0.01 + np.exp(-(times % 311) / 12)),
            sum(np.sin(harmonic * turns) / harmonic for harmonic in range(1, 9)) + 0.05 * noise[4],
        ]
    )
