"""Sound files, at mixed rates and with mixed numbers of channels."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.signals.recordings import (
    Form,
    Recording,
    check_size,
    checked_signal,
    common_rate,
    other_channels,
    resampled,
    with_channels,
)
from scatcli.sources.failures import reading
from scatcli.sources.scanning import FileType
from scatcli.threads import parallel_map

SOUND_FILES = FileType(
    noun="recording",
    suffixes=(
        *(".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3"),
        *(".aif", ".aiff", ".aifc", ".au", ".caf", ".w64", ".rf64", ".sph"),
    ),
    foreign_suffixes=(".m4a", ".aac", ".wma", ".amr", ".3gp", ".webm", ".ape", ".wv", ".ac3", ".mka"),
    usual_formats="WAV or FLAC",
)
_BLOCK_FRAMES = 2**18
# libsndfile reads a file that was cut short without complaint, and says so only in its log.
_SIZE_IN_LOG = re.compile(
    r"^\s*(?:data|SSND|Data Size|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE
)
_UNENDED_IN_LOG = re.compile(r"lacks an end-of-stream|ended unexpectedly", re.IGNORECASE)
_UNKNOWN_SIZE = 0x7FFF0000  # a program that writes to a pipe states a size from here up
_UNKNOWN_FRAMES = 2**62


def sound_form(paths: Sequence[Path], wanted: Form, notes: list[str]) -> Form:
    """`wanted`, with the rate and the channels that it leaves open settled by the files' headers."""
    if wanted.rate and wanted.channels:
        return wanted
    rates, channels = zip(*parallel_map(_rate_and_channels, paths), strict=True)
    rate = wanted.rate or common_rate(rates)
    if others := sum(found != rate for found in rates):
        notes.append(f"{others:,} file(s) are resampled to {rate:g} Hz (dataset.sample_rate).")
    usual = Counter(channels).most_common(1)[0][0]
    if len(set(channels)) > 1 and not wanted.channels:
        if usual > 2:  # an array of sensors, whose mean is not what any of them measured
            odd = next(place for place, count in enumerate(channels) if count != usual)
            raise other_channels(paths[odd], channels[odd], usual)
        usual = 1
        notes.append("The files differ in their number of channels, so each is mixed down to one.")
    return replace(wanted, rate=rate, channels=wanted.channels or usual, is_sound=True)


def read_sound(path: Path, form: Form) -> Recording:
    """Values from -1 to 1, at the rate and with the channels of `form`."""
    with _opened(path) as file:
        rate, channels = file.samplerate, form.channels or file.channels
        signal = np.empty((file.frames, channels), np.float32)
        length = 0
        while len(block := file.read(_BLOCK_FRAMES, "float32", always_2d=True)):
            signal[length : length + len(block)] = with_channels(block, channels, path)
            length += len(block)
        if length < file.frames and _states_its_length(path, file):
            raise _cut_short(path)
    values: Array = checked_signal(path, signal[:length])
    if form.rate in (None, rate):
        return Recording(values)
    return Recording(resampled(values, rate, form.rate or rate, path), stored_step=rate / (form.rate or rate))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import soundfile

    with reading(path):
        if not path.stat().st_size:
            raise InputError(f"{path} is empty: replace or remove it")
        try:
            # As bytes, since a name need not be UTF-8.
            with soundfile.SoundFile(bytes(path)) as file:
                _check_whole(path, file)
                check_size(path, file.frames, file.channels)
                yield file
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"{path} is damaged, cut short, or not WAV, FLAC, Ogg or MP3 sound "
                f"({error.error_string.rstrip('.')}): convert, replace or remove it"
            ) from error


def _rate_and_channels(path: Path) -> tuple[int, int]:
    with _opened(path) as file:
        return file.samplerate, file.channels


def _check_whole(path: Path, file: Any) -> None:
    log = file.extra_info
    if not file.frames:
        raise InputError(f"{path} is empty, or its recorder never closed it: repair, replace or remove it")
    is_short = any(int(held) + 1 < int(stated) < _UNKNOWN_SIZE for stated, held in _SIZE_IN_LOG.findall(log))
    if is_short or _UNENDED_IN_LOG.search(log) or file.frames >= _UNKNOWN_FRAMES:
        raise _cut_short(path)


def _states_its_length(path: Path, file: Any) -> bool:
    """An MP3's length is only an estimate, unless its encoder wrote a header for it."""
    if file.format != "MP3":
        return True
    with path.open("rb") as stream:
        start = stream.read(2**20)
    return bool(re.search(rb"\0{8}(Xing|Info)\0\0\0", start))


def _cut_short(path: Path) -> InputError:
    return InputError(f"{path} is cut short: copy or save it again, or remove it")
