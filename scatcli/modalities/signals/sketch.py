"""A small description of a signal that a louder, noisier or recompressed copy of it nearly shares."""

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.encoder import as_sketches
from scatcli.modalities.signals.encoder import stretched
from scatcli.sources.dataset import Dataset

_VIEWS = 3
_SKETCHED_WINDOWS = 2
_SIDE = 16  # bands, and cells of time
_VALUES = _SIDE**2
_SHORTEST_CLIP = 1024  # samples; a shorter signal has no spectrogram to speak of
_LONGEST_FRAME = 2048
_MOST_FRAMES = 1024
_FLOOR = 1e-2  # of the mean power; codecs and noise change whatever is much fainter


def sketch_signals(stack: Array) -> Array:
    """(n, 3, values): a clip's spectrogram, its spectrum, which a shift keeps, and a short signal's shape.

    The views that do not apply are blank.
    """
    views = np.zeros((len(stack), _VIEWS, _VALUES), np.float32)
    if stack.shape[1] < _SHORTEST_CLIP:
        views[:, 2] = _shape(stack)
    else:
        power = _spectrogram(stack)
        views[:, 0], views[:, 1] = _pattern(power), _ripple(power)
    return as_sketches(views)


def sketch_windows(dataset: Dataset) -> Array:
    """Only the first windows of each recording stand for it, and the others are blank.

    Among thousands of windows some are alike by chance, and each such pair would tie two recordings together.
    """
    names = dataset.columns["recording"]
    is_early = np.ones(len(names), bool)
    is_early[_SKETCHED_WINDOWS:] = names[_SKETCHED_WINDOWS:] != names[:-_SKETCHED_WINDOWS]
    sketches = np.zeros((len(names), _VIEWS, _VALUES), np.int8)
    for row in np.flatnonzero(is_early):
        sketches[row] = sketch_signals(dataset.samples.read(np.array([row]))[0][None])[0]
    return sketches


def _shape(stack: Array) -> Array:
    """The fine detail. Series of one class share their outline, and their few large steps."""
    channels = stack.transpose(0, 2, 1)[:, :_SIDE]
    cells = stretched(channels, min(max(stack.shape[1], 3), _VALUES // channels.shape[1] + 2))
    bends = np.sign(np.diff(cells, 2, axis=2)).reshape(len(stack), -1)
    # Plateaus and smooth curves, which seldom bend the other way, have no fine detail.
    has_detail = 5 * np.sum(np.abs(np.diff(bends)) == 2, axis=1, keepdims=True) > bends.shape[1]
    return _padded(bends * has_detail)


def _spectrogram(stack: Array) -> Array:
    """(n, frequencies, frames) power, relative to its mean."""
    from scipy.fft import rfft

    length = stack.shape[1]
    size = min(2 ** int(np.log2(length / 8)), _LONGEST_FRAME)
    starts = np.linspace(0, length - size, min(2 * length // size, _MOST_FRAMES)).astype(int)
    frames = stack[:, starts[:, None] + np.arange(size), :2].mean(axis=3)
    frames -= frames.mean(axis=2, keepdims=True)
    frames /= np.maximum(np.abs(frames).max(axis=(1, 2), keepdims=True), 1e-30)
    # Codecs and resamplers cut the top octave.
    power = np.abs(rfft(frames * np.hanning(size).astype(np.float32))[:, :, 1 : size // 4 + 1]) ** 2
    return (power / np.maximum(power.mean(axis=(1, 2), keepdims=True), 1e-30)).transpose(0, 2, 1)


def _pattern(power: Array) -> Array:
    """How each band departs in time from the others. Clips of one class share the broad outline only."""
    edges = (np.linspace(0, 1, _SIDE + 1) ** 2 * (power.shape[1] - _SIDE)).astype(int) + np.arange(_SIDE + 1)
    bands = np.add.reduceat(power, edges[:-1], axis=1)
    levels = np.log(stretched(bands, _SIDE) + _FLOOR * power.shape[1] / _SIDE)
    detail = np.diff(np.diff(levels, axis=1, prepend=levels[:, :1]), axis=2, prepend=0)
    detail[:, :, 0] = 0
    return detail.reshape(len(power), -1)


def _ripple(power: Array) -> Array:
    """Where the mean spectrum rises and falls. Its peaks are common to a class, and its ripple is chance."""
    spectrum = power.mean(axis=2)
    if spectrum.shape[1] > _VALUES:
        spectrum = stretched(spectrum[:, None], _VALUES)[:, 0]
    return _padded(np.sign(np.diff(np.log(spectrum + 1e-12), 2, axis=1)))


def _padded(values: Array) -> Array:
    return np.pad(values, ((0, 0), (0, _VALUES - values.shape[1])))
