"""A signal's waveform above its scalogram, for the report."""

import io

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.signals.encoder import stretched
from scatcli.transforms.engine.stacks import Stack
from scatcli.transforms.wavelet1d.settings import Settings

_WIDTH, _HALF_HEIGHT = 128, 48
_LONGEST_SHOWN = 2**22  # samples
_SHOWN_RANGE = 100  # from the strongest band to the faintest that is not black


def waveform_and_scalogram(signal: Array) -> bytes:
    """A PNG of the liveliest channel of a (time, channels) signal."""
    from PIL import Image

    signal = signal[:_LONGEST_SHOWN]
    channel = np.ascontiguousarray(signal[:, signal.std(axis=0).argmax()])
    buffer = io.BytesIO()
    Image.fromarray(np.concatenate([_waveform(channel), _scalogram(channel)])).save(buffer, "png")
    return buffer.getvalue()


def _waveform(channel: Array) -> Array:
    """Each column is inked from its lowest value to its highest, and reaches the next column."""
    values = stretched(channel[None, None], max(len(channel), _WIDTH))[0, 0]
    rows = np.round((values.max() - values) / (np.ptp(values) or 1) * (_HALF_HEIGHT - 3)) + 1
    starts = np.arange(_WIDTH) * len(rows) // _WIDTH
    following = rows[np.append(starts[1:], -1)]
    top = np.minimum(np.minimum.reduceat(rows, starts), following)
    bottom = np.maximum(np.maximum.reduceat(rows, starts), following)
    heights = np.arange(_HALF_HEIGHT)[:, None]
    return np.where(((top <= heights) & (heights <= bottom))[:, :, None], (30, 60, 110), 255).astype(np.uint8)


def _scalogram(channel: Array) -> Array:
    """The first layer, with high frequencies at the top."""
    from matplotlib import colormaps

    from scatcli.transforms.wavelet1d.batches import scatter

    octaves = int(np.log2(len(channel)))
    settings = Settings(J=int(np.clip(octaves - 1, 2, 10)), Q=4, T=2 ** max(octaves - 8, 0), order=1)
    bands = np.abs(scatter(settings, [Stack(channel[None, None], np.arange(1))], "cpu")[0][:, 1:])
    bands = stretched(stretched(bands, _WIDTH).transpose(0, 2, 1), _HALF_HEIGHT)[0].T
    levels = np.log(np.maximum(_SHOWN_RANGE * bands / (bands.max() or 1), 1)) / np.log(_SHOWN_RANGE)
    return np.asarray(colormaps["magma"](levels, bytes=True))[:, :, :3]
